"""The package's own exceptions."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


class DivergenceError(ValueError):
    """Training blew up: the learning rate is too high for the data."""


def check_unchanged(name: str, fitted: object, asked: object) -> None:
    """For a parameter that continued training cannot change."""
    if fitted != asked:
        raise ValueError(f"cannot continue a model of {name}={fitted!r} with {name}={asked!r}")

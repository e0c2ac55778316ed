"""The package's own exceptions."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


class DivergenceError(ValueError):
    """Training blew up: the learning rate is too high for the data."""

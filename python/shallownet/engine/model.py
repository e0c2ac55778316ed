"""The base of every model: parameters, fitted state and saving."""

import dataclasses
import inspect
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar, dataclass_transform

from shallownet.engine.constraints import CALLABLE, GENERATOR, check
from shallownet.engine.errors import NotFittedError
from shallownet.storage.files import FilePath
from shallownet.storage.saving import Saveable

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(eq_default=False)
def parameters(cls: _Class) -> _Class:
    """Make the annotated attributes of a model its constructor's parameters."""
    return dataclasses.dataclass(eq=False, repr=False)(cls)  # type: ignore[return-value]


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


@parameters
class Model(Saveable):
    """Follows scikit-learn's conventions without importing it, which takes over a second."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name."""
        return {field.name: getattr(self, field.name) for field in self._fields()}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They are checked at the next fit."""
        known = self.get_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise ValueError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {', '.join(known)}"
            )
        self.__dict__ = self._state() | params
        return self

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file, for `shallownet.load`.

        An earlier file at `path` is replaced only once the new one is complete. A callback or a
        random generator among the parameters is saved as None.
        """
        if not self._fitted_attributes():
            raise self._not_fitted()
        super().save(path)

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={shown}"
            for field in self._fields()
            if (shown := reprlib.repr(getattr(self, field.name))) != reprlib.repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    if not TYPE_CHECKING:  # a type checker would take any attribute to exist

        def __getattr__(self, name):
            if _is_fitted_name(name) and not self._fitted_attributes():
                raise self._not_fitted()
            return object.__getattribute__(self, name)

    def _fields(self) -> list[dataclasses.Field[Any]]:
        """The parameters' declarations, the model's own before those of its bases."""
        order = [name for cls in type(self).__mro__ for name in inspect.get_annotations(cls)]
        return sorted(dataclasses.fields(self), key=lambda field: order.index(field.name))

    def _check_params(self) -> None:
        for field in self._fields():
            check(field.name, getattr(self, field.name), field.type)

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _fitted_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in self._state().items() if _is_fitted_name(name)}

    def _set_fitted_attributes(self, attributes: dict[str, Any]) -> None:
        others = {name: value for name, value in self._state().items() if not _is_fitted_name(name)}
        self.__dict__ = others | attributes

    @contextmanager
    def _restored_on_error(self) -> Iterator[None]:
        before = self._fitted_attributes()
        try:
            yield
        except BaseException:
            self._set_fitted_attributes(before)
            raise

    def _state(self) -> dict[str, Any]:
        """Without cached properties: they are never saved, and are dropped at each change."""
        return {
            name: value
            for name, value in vars(self).copy().items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _file_state(self) -> dict[str, Any]:
        return self._saved_params() | self._fitted_attributes()

    def _saved_params(self) -> dict[str, Any]:
        return {
            name: None if CALLABLE.accepts(value) or GENERATOR.accepts(value) else value
            for name, value in self.get_params().items()
        }

"""Checks on y and on the weights of rows and classes."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from shallownet.engine import constraints as c

_WEIGHT = c.number(0)

ClassWeight = Annotated[
    Any,
    c.NONE,
    c.one_of("balanced"),
    c.Constraint(
        "a dict from class to a weight of at least 0",
        lambda value: isinstance(value, Mapping) and all(map(_WEIGHT.accepts, value.values())),
    ),
]


def encode_classes(
    y: Any, named: Any, known: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's index among them."""
    y = column_or_1d(y, warn=True)
    present = distinct_labels(y)
    if present.dtype.kind == "O" and all(isinstance(label, Real | np.bool_) for label in present):
        present = np.array(present.tolist())
    is_whole = present.dtype.kind == "f" and np.isfinite(present).all() and (present % 1 == 0).all()
    if present.dtype.kind not in "biuU" and not is_whole:
        check_array(present, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(present[:20] if present.dtype.kind == "O" else present)
    classes = present if named is None else np.unique(named)
    if known is not None:
        if named is not None and not np.array_equal(classes, known):
            raise ValueError(f"classes={named!r} is not the same as the fitted classes, {known!r}")
        classes = known
    if classes is not present and (strange := set(present.tolist()) - set(classes.tolist())):
        raise ValueError(
            f"y has the class {strange.pop()!r}, which is not among {classes.tolist()}. Continued "
            "training cannot add one: name them all with classes= in the first partial_fit"
        )
    if len(classes) < 2:
        raise ValueError(
            f"a classifier needs at least 2 classes; y has only 1 class, {classes.tolist()}"
        )
    indices = (
        (y == classes[1]).astype(np.intp) if len(classes) == 2 else np.searchsorted(classes, y)
    )
    return classes, indices


def distinct_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Most of them show in a sample, which spares sorting the rest."""
    try:
        if y.dtype.kind == "O":
            return np.array(sorted(set(y.tolist())), object)
        some = np.unique(y[:: len(y) // 500 + 1])
        return np.union1d(some, y[~np.isin(y, some)])
    except TypeError:
        raise ValueError("y mixes labels of several types, or has missing ones") from None


def with_class_weights(
    class_weight: Any,
    classes: NDArray[Any],
    indices: NDArray[np.intp],
    weights: NDArray[np.float64] | None,
) -> NDArray[np.float64]:
    if isinstance(class_weight, str):
        totals = np.bincount(indices, weights, len(classes))
        each = totals.sum() / len(classes) / np.where(totals > 0, totals, 1)
    else:
        names = classes.tolist()
        # A fold of a cross-validation may lack a class, but then every class that it has is named.
        if (strange := class_weight.keys() - set(names)) and set(names) - class_weight.keys():
            raise ValueError(f"class_weight names {strange.pop()!r}, which is not among {names}")
        each = np.array([class_weight.get(name, 1) for name in names], np.float64)
    return np.asarray(each[indices] * (1 if weights is None else weights))


def real_targets(y: Any) -> NDArray[np.float64]:
    targets: NDArray[np.float64] = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    return targets


def one_hot(indices: NDArray[np.intp], classes: int) -> NDArray[np.float32]:
    return np.asarray(indices[:, None] == np.arange(classes), np.float32)

"""An estimator that takes a raw table."""

import copy
import os
from contextlib import nullcontext
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, Self

import narwhals
import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.base import is_classifier

from shallownet.engine import constraints as c
from shallownet.engine.estimator import Estimator
from shallownet.engine.model import Model, parameters
from shallownet.tabular.cells import as_ids, plain_numbers
from shallownet.tabular.features import Feature, feature_matrix
from shallownet.tabular.layout import Decimal, Separator
from shallownet.tabular.roles import Choice, is_id_name, is_unnamed, position_of
from shallownet.tabular.sources import TextFormat, blaming
from shallownet.tabular.table import RawTable, read_raw

Columns = Annotated[
    Any,
    c.Constraint(
        "a list of columns",
        lambda value: (
            isinstance(value, tuple | list) and all(isinstance(x, str | int) for x in value)
        ),
    ),
]


@parameters
class TableModel(Model):
    """Fits an estimator to a file or a data frame, and prepares later tables in the same way.

    A blank among numbers becomes the column's mean. A column of text becomes a feature of 0 or 1
    for each value that occurs twice or more. Columns of row ids are left out.

    Parameters
    ----------
    estimator
        A linear model, or a transformer such as `PCA` or `KMeans`. A copy is fitted.
    target
        The column to predict, by name or position.
    drop
        Columns to leave out.
    text
        Columns that hold categories, though they look like numbers.
    standardize
        Bring each column of numbers to mean 0 and variance 1.
    separator
        Between the cells of a file. None finds it.
    header
        Whether a file names its columns. None finds out.
    decimal
        The decimal mark. None finds it.
    encoding
        The encoding of text files.

    Attributes
    ----------
    estimator_
    feature_names_ : list of str
        Of the matrix that it takes, such as "age" and "colour=red".
    unused_ : list of str
        Columns that were left out without being asked.

    Examples
    --------
    >>> import pyarrow, shallownet as sn
    >>> table = pyarrow.table({"size": [1, None, 8, 9], "fur": list("yynn"), "is": list("ccww")})
    >>> model = sn.TableModel(sn.LogisticRegression(), target="is").fit(table)
    >>> model.feature_names_, model.predict(table).tolist()
    (['size', 'fur=n', 'fur=y'], ['c', 'c', 'w', 'w'])
    """

    estimator: Annotated[Any, c.Constraint("an estimator", lambda x: isinstance(x, Estimator))]
    target: Choice = None
    _: KW_ONLY
    drop: Columns = ()
    text: Columns = ()
    standardize: c.Flag = False
    separator: Separator = None
    header: c.OptionalFlag = None
    decimal: Decimal = None
    encoding: c.Encoding = "utf-8"

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.estimator_: Any
            self.columns_: list[str]  # of the training table
            self.target_: str | None
            self.features_: list[Any]  # the fields of each Feature
            self.unused_: list[str]

    def fit(self, table: Any, *, validation: Any = None, **options: Any) -> Self:
        """Train on a path or a data frame. `validation` is another, and like the other `options`
        it goes to the estimator's `fit`."""
        self._check_params()
        with self._restored_on_error():
            self._set_fitted_attributes({})
            raw = self._raw(table)
            X = self._choose_features(raw)
            y = self._targets(raw)
            if validation is not None and not callable(validation):
                held_out = self.prepare(validation, with_target=True)
                validation = held_out if y is not None else held_out[0]
            options |= {} if validation is None else {"validation": validation}
            self.estimator_ = copy.copy(self.estimator).fit(X, y, **options)
        return self

    @property
    def feature_names_(self) -> list[str]:
        return [name for feature in self._features for name in feature.outputs]

    def prepare(self, table: Any, with_target: bool = False) -> tuple[Any, NDArray[Any] | None]:
        """X and y as `estimator_` takes them. Columns are found by name, and others are ignored."""
        features, raw = self._features, self._raw(table)
        places = {each.name: self._position(raw, each.name) for each in features}
        found = raw.columns({places[each.name]: each.categories is not None for each in features})
        X = feature_matrix(features, {name: found[raw.names[at]] for name, at in places.items()})
        return X, self._targets(raw, fitted=True) if with_target else None

    def columns_of(self, table: Any, names: Columns) -> dict[str, NDArray[Any]]:
        """Some columns as text, with a cell for each row that `predict` answers."""
        return self._raw(table).texts(names)

    def predict(self, table: Any) -> Any:
        """The estimator's, for each row."""
        return self.estimator_.predict(self.prepare(table)[0])

    def predict_proba(self, table: Any) -> Any:
        """The estimator's, with a column for each of `estimator_.classes_`."""
        return self.estimator_.predict_proba(self.prepare(table)[0])

    def transform(self, table: Any) -> Any:
        """The estimator's, for each row."""
        return self.estimator_.transform(self.prepare(table)[0])

    def score(self, table: Any) -> float:
        """The estimator's, such as the accuracy or R^2."""
        return float(self.estimator_.score(*self.prepare(table, with_target=True)))

    @property
    def _features(self) -> list[Feature]:
        return [Feature(*fields) for fields in self.features_]

    def _raw(self, table: Any) -> RawTable:
        is_path = isinstance(table, str | os.PathLike)
        with blaming(table) if is_path else nullcontext():
            if is_path:
                form = TextFormat(self.separator, self.header, self.decimal, self.encoding)
                raw = read_raw(table, form)
                # Names that look like data are known from training.
                known = set(vars(self).get("columns_", ())) - {vars(self).get("target_")}
                if (
                    self.header is None
                    and not raw.has_header
                    and known
                    and known <= set(raw.first_row)
                ):
                    return read_raw(table, form._replace(header=True))
                return raw
            if not hasattr(table, "columns"):
                raise TypeError(f"a table is a path or a data frame; got {type(table).__name__}")
            return RawTable(narwhals.from_native(table, eager_only=True).to_arrow())

    def _choose_features(self, raw: RawTable) -> Any:
        """Returns the matrix."""
        names = self.columns_ = raw.names
        dropped = {position_of(names, "drop", each) for each in self.drop}
        text = {position_of(names, "text", each) for each in self.text}
        self.target_ = None
        if self.target is not None:
            dropped.add(at := position_of(names, "target", self.target))
            self.target_ = names[at]
        elif self.estimator.__sklearn_tags__().target_tags.required:
            raise ValueError(f"name the column to predict with target=, among {names}")
        columns = raw.columns(
            {at: at in text or None for at in range(len(names)) if at not in dropped}
        )
        features = {
            name: None
            if _numbers_rows(name, column)
            else Feature.of(name, column, self.standardize)
            for name, column in columns.items()
        }
        self.unused_ = [name for name, feature in features.items() if feature is None]
        used = sorted(filter(None, features.values()), key=lambda each: each.categories is not None)
        if not used:
            raise ValueError(
                "no column holds numbers or categories to learn from. Free text needs word vectors "
                "first: see docs/vectors.md"
            )
        self.features_ = [list(feature) for feature in used]
        return feature_matrix(used, columns)

    def _position(self, raw: RawTable, name: str) -> int:
        """A table without a header has the training table's columns, but perhaps the target."""
        known = self.columns_
        if raw.has_header and known != list(map(str, range(len(known)))):
            try:
                return position_of(raw.names, "column", name)
            except ValueError:
                raise ValueError(f"the table has no column {name!r}; it has {raw.names}") from None
        if len(raw.names) == len(known) - 1:
            known = [each for each in known if each != self.target_]
        if len(raw.names) != len(known) or name not in known:
            raise ValueError(
                f"the table has {len(raw.names)} columns and no names to find them by; the "
                f"training table had {len(self.columns_)}"
            )
        return known.index(name)

    def _targets(self, raw: RawTable, fitted: bool = False) -> NDArray[Any] | None:
        if self.target_ is None:
            return None
        classifies = bool(is_classifier(self.estimator))
        [column] = raw.columns({self._position(raw, self.target_): classifies}).values()
        blank = pc.equal(column, "").to_numpy() if classifies else ~np.isfinite(column)
        if blank.any():
            raise ValueError(f"row {blank.argmax() + 1} of the data has no {self.target_!r}")
        if not classifies or (fitted and self.estimator_.classes_.dtype == object):
            return np.asarray(column)
        if set((lower := pc.ascii_lower(column)).unique().to_pylist()) <= {"true", "false"}:
            return np.asarray(pc.equal(lower, "true"))
        labels = np.asarray(as_ids(column))
        many = not fitted and len(column.unique()) > max(len(labels) / 10, 100)
        if many and plain_numbers(column, ".", False) is not None:
            raise ValueError(f"{self.target_!r} holds amounts, not classes: use LinearRegression")
        return labels


def _numbers_rows(name: str, column: Any) -> bool:
    """Whether a column is an index, which would tell a model the rows' order."""
    if name.startswith("__index_level_"):
        return True
    named_so = is_unnamed(name) or (is_id_name(name) and "id" in name.lower()) or name == "index"
    if not (named_so and isinstance(column, np.ndarray)):
        return False
    return bool((column % 1 == 0).all()) and len(np.unique(column)) == len(column)

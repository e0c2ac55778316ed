"""The commands that use a saved model."""

import json
import re
from typing import Any

import click
import numpy as np

import shallownet as sn
from shallownet.cli.inputs import FILE, is_matrix, load_model, read_documents, read_matrix
from shallownet.cli.keys import Names, as_keys
from shallownet.cli.options import given, options_of
from shallownet.cli.output import Columns, writes_a_table
from shallownet.storage.files import decode_blocks, read_blocks

_model = click.argument("model", type=FILE)
_data = click.argument("data", type=FILE)
_length = click.option("-n", type=click.IntRange(0), default=10, help="The length of each list.")
_keep = click.option(
    "--keep", metavar="COLUMN", multiple=True, help="Copy it from a table. Repeat it."
)
_names = click.option(
    "--names", type=FILE, help="A table of id and name. Names are shown, and may stand for ids."
)


class _OnData(click.Command):
    """Has the options by which a table of interactions is read. Their import can wait."""

    _reading: list[click.Option] | None = None

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        self._reading = self._reading or options_of(sn.Interactions.read, without=["time"])
        return [*super().get_params(ctx), *self._reading]

    def invoke(self, ctx: click.Context) -> Any:
        assert self._reading is not None
        reading = given(self._reading, ctx.params)
        for option in self._reading:
            del ctx.params[str(option.name)]
        ctx.params["reading"] = reading
        return super().invoke(ctx)


def _inner(model: Any) -> Any:
    return getattr(model, "estimator_", model)


def _able(model: Any, method: str, action: str) -> Any:
    """A method of the model, or of the estimator inside it."""
    if not hasattr(inner := _inner(model), method):
        raise ValueError(f"a {type(inner).__name__} cannot {action}")
    return getattr(inner, method)


def _is_recommender(model: Any) -> bool:
    return hasattr(model, "recommend")


def _rows(model: Any, path: str, reading: dict[str, Any], with_target: bool = False) -> Any:
    """X and y for an estimator. How the training table was written says nothing of this one."""
    if hasattr(model, "estimator_"):
        form = {"separator": None, "header": None, "decimal": None, "encoding": model.encoding}
        return model.set_params(**form | reading).prepare(path, with_target)
    if not is_matrix(path):
        raise ValueError(f"this model was trained on a matrix, so {path} must be .npy or svmlight")
    return read_matrix(path, with_target, model.n_features_in_)


def _interactions(model: Any, path: str, reading: dict[str, Any]) -> Any:
    """A few ids may look like integers, where the model's are strings."""
    data = sn.Interactions.read(path, **reading)
    users, items = (
        ids.astype(str) if known.dtype == object != ids.dtype else ids
        for ids, known in ((data.users, model.user_ids_), (data.items, model.item_ids_))
    )
    return sn.Interactions(users, items, data.values)


@click.command(cls=_OnData)
@_model
@_data
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@_keep
@writes_a_table
def predict(
    model: str, data: str, proba: bool, keep: list[str], reading: dict[str, Any]
) -> Columns:
    """Predict for each row, or each pair of user and item."""
    fitted = load_model(model)
    method = _able(fitted, "predict", "predict: try transform or similar")
    chances = _able(fitted, "predict_proba", "give probabilities") if proba else None
    if _is_recommender(fitted):
        if keep:
            raise click.UsageError("--keep is not for a recommender: its user and item are shown")
        pairs = _interactions(fitted, data, {"value": None} | reading)
        columns = {"user": pairs.users, "item": pairs.items, "prediction": method(pairs)}
        return columns | ({"probability": chances(pairs)} if chances else {})
    X, _ = _rows(fitted, data, reading)
    columns = _kept(fitted, data, keep) | _numbered("prediction", method(X))
    if chances is None:
        return columns
    classes = _inner(fitted).classes_
    return columns | {f"p({name})": each for name, each in zip(classes, chances(X).T, strict=True)}


@click.command(cls=_OnData)
@_model
@_data
@_keep
@click.option("--column", help="The documents' column, if DATA is a table and not lines of text.")
@click.option(
    "--clean", is_flag=True, help="Lower-case the documents, and keep only their letters."
)
@writes_a_table
def transform(
    model: str, data: str, keep: list[str], column: str | None, clean: bool, reading: dict[str, Any]
) -> Columns:
    """Give each row's code, or each document's mean word vector."""
    fitted = load_model(model)
    if _is_recommender(fitted) or (vectors := sn.Vectors._within(fitted)) is None:
        codes = _able(fitted, "transform", "transform: try predict")(
            _rows(fitted, data, reading)[0]
        )
        return _kept(fitted, data, keep) | _numbered("code", codes)
    texts, kept = read_documents(data, column, keep, reading)
    words = (re.findall(r"[^\W\d_]+", text.lower()) if clean else text.split() for text in texts)
    documents = (as_keys(each, next(iter(vectors))) for each in words)
    return kept | _numbered("code", vectors.mean_vectors(documents))


def _kept(model: Any, path: str, names: list[str]) -> Columns:
    if names and not hasattr(model, "columns_of"):
        raise click.UsageError("--keep is for a model that was trained on a table")
    return dict(model.columns_of(path, names)) if names else {}


def _numbered(name: str, values: Any) -> Columns:
    if values.ndim == 1:
        return {name: values}
    return {f"{name}{at}": column for at, column in enumerate(values.T)}


@click.command()
@_model
@click.argument("users", nargs=-1)
@_length
@click.option("--history", metavar="ITEM", multiple=True, help="An item of a new user. Repeat it.")
@click.option("--exclude", metavar="ITEM", multiple=True, help="Never this item. Repeat it.")
@click.option(
    "--unknown",
    type=click.Choice(["raise", "popular"]),
    default="raise",
    help="An unknown user is an error, or gets the most popular items.",
)
@_names
@writes_a_table
def recommend(
    model: str,
    users: list[str],
    n: int,
    history: list[str],
    exclude: list[str],
    unknown: str,
    names: str | None,
) -> Columns:
    """List the best unseen items for some users, or for all."""
    fitted, naming = load_model(model), Names(names)
    method = _able(fitted, "recommend", "recommend")
    if users and history:
        raise click.UsageError("--history describes one new user: give no USERS with it")
    items = {
        name: naming.keys_for(texts, fitted.item_vectors_)
        for name, texts in (("history", history), ("exclude", exclude))
        if texts
    }
    if history and hasattr(fitted, "rating_range_"):
        items["history"] = dict.fromkeys(items["history"], fitted.rating_range_[1])  # type: ignore[assignment]
    top = method(as_keys(users, fitted.user_ids_[0]) or None, n, unknown=unknown, **items)
    columns = {} if history else {"user": top.users}
    columns |= {"rank": top.ranks, "item": top.items}
    return columns | naming.column_for(top.items) | {"score": top.scores}


@click.command()
@_model
@click.argument("keys", nargs=-1, required=True)
@click.option("--minus", metavar="KEY", multiple=True, help="Subtract this one. Repeat it.")
@_length
@_names
@writes_a_table
def similar(model: str, keys: list[str], minus: list[str], n: int, names: str | None) -> Columns:
    """List the words, nodes or items nearest to the sum of some."""
    fitted, naming = load_model(model), Names(names)
    if (vectors := sn.Vectors._within(fitted)) is None:
        raise ValueError(f"{model} has no vectors of words, nodes or items")
    found = vectors.most_similar(*(naming.keys_for(each, vectors) for each in (keys, minus)), n=n)
    others, cosines = [key for key, _ in found], np.array([c for _, c in found], np.float32)
    return {"key": others} | naming.column_for(others) | {"cosine": cosines}


@click.command(cls=_OnData)
@_model
@_data
@click.option("--metric", multiple=True, help="For a recommender, such as recall@20. Repeat it.")
@writes_a_table
def evaluate(model: str, data: str, metric: list[str], reading: dict[str, Any]) -> Columns:
    """Score a model on held-out data, or words on analogies or pairs."""
    fitted = load_model(model)
    if _is_recommender(fitted):
        scores = fitted.evaluate(_interactions(fitted, data, reading), metric or None)
    elif metric:
        raise click.UsageError("--metric is for recommenders")
    elif (vectors := sn.Vectors._within(fitted)) is not None:
        scores = _word_scores(vectors, data, reading.get("encoding", "utf-8"))
    else:
        scores = _row_scores(fitted, data, reading)
    return {"measure": list(scores), "value": [float(f"{x:.6g}") for x in scores.values()]}


def _word_scores(vectors: Any, path: str, encoding: str) -> dict[str, float]:
    words = (
        next(decode_blocks(read_blocks(path), encoding, path)).lstrip().partition("\n")[0].split()
    )
    if words and (words[0].startswith(":") or (len(words) == 4 and "".join(words).isalpha())):
        accuracy, coverage, _ = vectors.evaluate_analogies(path, encoding=encoding)
        return {"accuracy": accuracy, "coverage": coverage}
    return dict(vectors.evaluate_word_pairs(path, encoding=encoding)._asdict())


def _row_scores(model: Any, path: str, reading: dict[str, Any]) -> dict[str, float]:
    score, inner = _able(model, "score", "be scored"), _inner(model)
    X, y = _rows(model, path, reading, with_target=isinstance(inner, sn.LinearModel))
    if hasattr(inner, "classes_"):
        return {"accuracy": score(X, y)}
    if y is not None:
        errors = {name: getattr(sn.metrics, name)(y, inner.predict(X)) for name in ("rmse", "mae")}
        return {"r2": score(X, y)} | errors
    return {"inertia" if isinstance(inner, sn.KMeans) else "mse": -score(X)}


@click.command()
@_model
def info(model: str) -> None:
    """Describe a saved model, in JSON."""
    click.echo(json.dumps(_description(load_model(model)), indent=2, default=str))


def _description(value: Any) -> Any:
    if isinstance(value, sn.Vectors):
        return {"class": "Vectors", "keys": len(value), "dim": value.dim, "first": list(value)[:5]}
    if isinstance(value, np.ndarray):
        return value.tolist() if value.size <= 20 else f"{value.dtype} {list(value.shape)}"
    if isinstance(value, tuple | list):
        return list(map(_description, value)) if len(value) <= 100 else f"{len(value)} items"
    if not hasattr(value, "get_params"):
        return value
    fitted = value._fitted_attributes()
    if history := fitted.pop("history_", None):
        fitted["last epoch"] = history[-1]
    if fitted.pop("features_", None):
        fitted["feature_names_"] = value.feature_names_
    params = {name: each for name, each in value.get_params().items() if name != "estimator"}
    shown = {
        name: _description(each) for name, each in fitted.items() if not isinstance(each, tuple)
    }
    return {"class": type(value).__name__, "parameters": params, "fitted": shown}


COMMANDS = (predict, transform, recommend, similar, evaluate, info)

"""Pictures of models, from the `plot` extra. Each function returns Matplotlib's Axes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.vectors.keys import Key
from shallownet.vectors.neighbors import unit_rows
from shallownet.vectors.vectors import Vectors

try:
    from matplotlib import pyplot, ticker
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plots need Matplotlib: install shallownet[plot]") from error

__all__ = ["components", "history", "losses", "vectors"]

_MARGIN_LOSSES = ("perceptron", "hinge", "squared_hinge", "logistic", "squared")


def history(models: Any, *, ax: Any = None) -> Any:
    """The loss by epoch, and dashed any validation score, of a model, a list or a dict."""
    listed: Any = models if isinstance(models, Sequence) else [models]
    names = [type(model).__name__ for model in listed]
    if isinstance(models, Mapping):
        names, listed = list(models), models.values()
    runs = [getattr(model, "estimator_", model).history_ for model in listed]
    ax, scores, lines = _axes(ax, (6, 4)), None, []
    for records in runs:
        epochs, loss, score = (
            np.array([record[key] for record in records], float)
            for key in ("epoch", "loss", "validation_score")
        )
        lines += ax.plot(epochs, loss, marker="." if len(epochs) < 50 else "")
        if not np.isnan(score).all():
            scores = scores or ax.twinx()
            scores.plot(
                epochs, score, "--", color=lines[-1].get_color(), marker=lines[-1].get_marker()
            )
            scores.set_ylabel("validation score (dashed)")
    ax.set(xlabel="epoch", ylabel="loss")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    _legend(ax, lines, names)
    return ax


def vectors(
    source: Any,
    keys: Iterable[Key] | None = None,
    *,
    groups: Mapping[Key, Any] | None = None,
    n: int = 100,
    ax: Any = None,
) -> Any:
    """A map of some of the `Vectors`, or of a model's, by PCA of their directions.

    The `keys` are by default those of `groups`, which sets the colours, or else the first `n`. A
    label that would cover an earlier one is left out.
    """
    c.check("n", n, c.Count)
    name, source = type(source).__name__, Vectors._within(source)
    if source is None:
        raise ValueError(f"this {name} has no vectors of words, nodes or items: is it fitted?")
    chosen = list(keys if keys is not None else groups or list(source)[:n])
    if not chosen:
        raise ValueError("a map needs at least one key")
    points = _flat(unit_rows(source[chosen]) if source.dim > 2 else source[chosen])
    kinds = [groups.get(key, "other") if groups else None for key in chosen]
    ax, names = _axes(ax, (7, 6)), list(dict.fromkeys(kinds))
    dots = [ax.scatter(*points[[kind == name for kind in kinds]].T, s=14) for name in names]
    ax.set(xticks=[], yticks=[])
    ax.margins(0.1)
    if groups:
        _legend(ax, dots, names)
    ax.figure.draw_without_rendering()  # settles where the labels would lie
    boxes: list[Any] = []
    for key, point in zip(chosen[:1000], points, strict=False):
        for shift, across, up in ((2, "left", "bottom"), (-2, "right", "top")):
            style = {"ha": across, "va": up, "fontsize": 9, "parse_math": False, "in_layout": False}
            label = ax.annotate(
                str(key), point, (shift, shift), textcoords="offset points", **style
            )
            if not (box := label.get_window_extent()).count_overlaps(boxes):
                boxes.append(box)
                break
            label.remove()
    return ax


def _flat(rows: Any) -> Any:
    centred = rows - rows.mean(axis=0)
    if rows.shape[1] > 2:
        centred = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    return np.pad(centred, [(0, 0), (0, 2 - centred.shape[1])])


def components(
    source: Any, shape: tuple[int, int] | None = None, *, n: int = 64, ax: Any = None
) -> Any:
    """The first `n` rows of a matrix, or of a model's, as images of a `shape` or as squares.

    A model's rows are its components, atoms, centres, coefficients or first layer's units. Each has
    its own scale: red is positive and blue negative, or grey if none is negative.
    """
    c.check("n", n, c.Count)
    rows = _rows_of(getattr(source, "estimator_", source))[:n]
    height, width = shape or (math.isqrt(rows.shape[1]),) * 2
    if height * width != rows.shape[1]:
        raise ValueError(f"pass a shape=(height, width) that has {rows.shape[1]} pixels")
    across = min(math.ceil(math.sqrt(2 * len(rows))), len(rows))
    across = next((a for a in range(across, across + 3) if len(rows) % a == 0), across)
    down = -(-len(rows) // across)
    grid = np.full((down * across, height + 1, width + 1), np.nan)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    grid[: len(rows), 1:, 1:] = (rows / np.where(peaks, peaks, 1)).reshape(-1, height, width)
    image = np.block([list(row) for row in grid.reshape(down, across, height + 1, width + 1)])[
        1:, 1:
    ]
    ax = _axes(ax, (8, min(8 * image.shape[0] / image.shape[1] + 0.1, 12)))
    signed = rows.min() < -1e-6 * peaks.max()
    colours = {"cmap": "RdBu_r", "vmin": -1} if signed else {"cmap": "gray_r", "vmin": 0}
    ax.imshow(image, vmax=1, interpolation="nearest", **colours)
    ax.set_axis_off()
    return ax


def _rows_of(source: Any) -> Any:
    if hasattr(source, "get_params"):
        names = "components_", "cluster_centers_", "coef_", "weights_"
        found = next((getattr(source, name) for name in names if hasattr(source, name)), None)
        if found is None:
            raise ValueError(f"this {type(source).__name__} is not fitted, or has no components")
        source = found[0] if isinstance(found, tuple) else found
    return np.atleast_2d(np.asarray(source, float))


def losses(names: Sequence[str] = _MARGIN_LOSSES, *, ax: Any = None) -> Any:
    """The kernels' own losses against the margin: the score of an example whose label is 1."""
    margins = np.linspace(-2, 3, 201)
    curves = [
        [_core.judge_labels(name, np.array([margin], np.float32), 1, [1]) for margin in margins]
        for name in names
    ]
    ax = _axes(ax, (6, 4))
    ax.axvline(0, color="0.85", linewidth=1)
    _legend(ax, [ax.plot(margins, curve)[0] for curve in curves], names)
    ax.set(xlabel="margin", ylabel="loss", ylim=(-0.1, 4))
    return ax


def _axes(ax: Any, size: tuple[float, float]) -> Any:
    return pyplot.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def _legend(ax: Any, handles: list[Any], names: Iterable[Any]) -> None:
    """Above the plot, where it covers nothing. Names are shown as they are, dollar signs too."""
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 5, "columnspacing": 1}
    legend = ax.legend(handles, ["name"] * len(handles), frameon=False, handlelength=1, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=str(name), parse_math=False)

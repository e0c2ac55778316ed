"""`shallownet train`: a command for each model, which is made when it is asked for."""

import inspect
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click

import shallownet as sn
from shallownet.cli import inputs
from shallownet.cli.options import given, options_of
from shallownet.cli.output import check_output

_NOT_OPTIONS = ("callback", "warm_start")  # they take Python, or a fitted model


def _on_text(model: Any, paths: list[str], reading: dict[str, Any], **options: Any) -> Any:
    return model.fit(paths, **options)


def _on_pairs(
    read: Callable[..., Any], model: Any, paths: list[str], reading: dict[str, Any], **options: Any
) -> Any:
    if "validation" in options:
        options["validation"] = read(options["validation"], **reading)
    return model.fit(read(paths[0], **reading), **options)


def _on_graph(model: Any, paths: list[str], reading: dict[str, Any], **options: Any) -> Any:
    read = partial(sn.Graph.read, directed=model.directed)
    return _on_pairs(read, model, paths, reading, **options)


def _on_interactions(model: Any, paths: list[str], reading: dict[str, Any], **options: Any) -> Any:
    return _on_pairs(sn.Interactions.read, model, paths, reading, **options)


def _on_rows(model: Any, paths: list[str], reading: dict[str, Any], **options: Any) -> Any:
    if not inputs.is_matrix(paths[0]):
        return sn.TableModel(model, **reading).fit(paths[0], **options)
    if reading:
        raise click.UsageError(f"--{next(iter(reading))} is for tables, and {paths[0]} is a matrix")
    supervised = isinstance(model, sn.LinearModel)
    X, y = inputs.read_matrix(paths[0], with_target=supervised)
    if "validation" in options:
        held_out = inputs.read_matrix(options["validation"], supervised, X.shape[1])
        options["validation"] = held_out if supervised else held_out[0]
    return model.fit(X, y, **options)


# For each kind of input: what it is, how to train on it, who has its options, and the models.
_FAMILIES: list[tuple[str, Callable[..., Any], str | None, str]] = [
    (
        "text with a sentence on each line",
        _on_text,
        None,
        "Word2Vec GloVe CooccurrenceSVD CooccurrenceLogistic",
    ),
    ("an edge list", _on_graph, "Graph", "DeepWalk Node2Vec"),
    (
        "a table of user, item and perhaps a value",
        _on_interactions,
        "Interactions",
        "ALS BPR LogisticMF SoftmaxMF MatrixFactorization DeepMF",
    ),
    (
        "a table with a --target column, or svmlight",
        _on_rows,
        "TableModel",
        "LogisticRegression LinearRegression LinearSVM SoftmaxRegression Perceptron WidrowHoff "
        "FisherDiscriminant",
    ),
    (
        "a table, .npy or svmlight",
        _on_rows,
        "TableModel",
        "PCA SVDAutoencoder KMeans Autoencoder SparseCoding KernelPCA RBFFeatures",
    ),
]


def _command_name(model: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{3})(?=[A-Z][a-z])", "-", model).lower()
    return {"glo-ve": "glove", "deep-walk": "deepwalk", "svd-autoencoder": "svd"}.get(words, words)


MODELS = {_command_name(name): (name, f) for f in _FAMILIES for name in f[-1].split()}


class Train(click.Group):
    """Train a model on a file, and save it.

    Each has its own help, as in `shallownet train als --help`.
    """

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODELS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for about, _, _, models in _FAMILIES:
            with formatter.section(f"From {about}"):
                formatter.write_text(", ".join(map(_command_name, models.split())))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        letters = re.sub(r"[-_]", "", cmd_name.lower())
        for name, (model, family) in MODELS.items():
            if letters in (name.replace("-", ""), model.lower()):
                return _command(name, getattr(sn, model), *family[:-1])
        raise click.UsageError(f"there is no model {cmd_name!r}; there are {', '.join(MODELS)}")


def _command(
    name: str, cls: Any, about: str, fit: Callable[..., Any], reader: str | None
) -> click.Command:
    own = options_of(cls, without=_NOT_OPTIONS)
    reading = []
    if reader is not None:
        source = getattr(sn, reader)
        taken = [str(option.name) for option in own] + ["target"] * ("npy" in about)
        reading = options_of(getattr(source, "read", source), without=taken)
    accepted = inspect.signature(cls.fit).parameters
    fitting = [
        click.Option([f"--{option}"], metavar="FILE", help=note)
        for option, note in (
            ("validation", "Held-out data of the same form, for early stopping."),
            (
                "checkpoint",
                "Keep the run's state here each epoch, and resume from it if it exists.",
            ),
        )
        if option in accepted
    ]

    def run(data: Any, output: str, **values: Any) -> None:
        paths, options = [data] if reader else list(data), given(fitting, values)
        check_output(output, [*paths, *options.values()])
        if os.path.exists(options.get("checkpoint", "")):
            click.echo(f"Resuming from {options['checkpoint']}.", err=True)
        start = time.perf_counter()
        model = fit(cls(**given(own, values)), paths, given(reading, values), **options)
        model.save(output)
        if unused := getattr(model, "unused_", None):
            click.echo(f"Left out, as ids, free text or blank: {unused}", err=True)
        click.echo(f"Trained and saved {output} in {time.perf_counter() - start:.1f} s.", err=True)

    common = [
        click.Argument(["data"], type=inputs.FILE, nargs=1 if reader else -1, required=True),
        click.Option(["-o", "--output"], metavar="FILE", required=True, help="The model's file."),
    ]
    summary = inspect.cleandoc(cls.__doc__).split("\n\n")[0].replace("`", "")
    return click.Command(
        name,
        callback=run,
        params=[*common, *reading, *own, *fitting],
        help=f"{summary}\n\nDATA is {about}. It may end in .gz, .bz2 or .xz.",
    )

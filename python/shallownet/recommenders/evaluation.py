"""Scores a model on held-out interactions, by the names of measures."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from shallownet import metrics
from shallownet.engine import constraints as c
from shallownet.interactions.interactions import Interactions
from shallownet.recommenders.hits import Hits, relevant_part

if TYPE_CHECKING:
    from shallownet.recommenders.base import Recommender

ERRORS = {"rmse": metrics.rmse, "mae": metrics.mae}

_NAME = re.compile(r"rmse|mae|(precision|recall|ndcg|map)@[1-9]\d*")

Metric = Annotated[
    str,
    c.Constraint(
        "'rmse', 'mae', or 'precision', 'recall', 'ndcg' or 'map' with a length, as in 'ndcg@10'",
        lambda name: isinstance(name, str) and bool(_NAME.fullmatch(name)),
    ),
]


def evaluate(model: "Recommender", test: Interactions, names: Iterable[str]) -> dict[str, float]:
    names = list(names)
    for name in names:
        c.check("metric", name, Metric)
    scores = {}
    if errors := [name for name in names if name in ERRORS]:
        if test.values is None:
            raise ValueError(f"{errors[0]} needs test data that has values")
        predicted = model.predict(test)
        scores = {name: ERRORS[name](test.values, predicted) for name in errors}
    if rankings := {name: name.split("@") for name in names if name not in ERRORS}:
        test = relevant_part(test)
        longest = max(int(k) for _, k in rankings.values())
        top = model.recommend(test.user_ids, longest, unknown="popular")
        hits = Hits.find(test, top, longest)
        scores |= {name: getattr(hits, kind)(int(k)) for name, (kind, k) in rankings.items()}
    return {name: scores[name] for name in names}

"""Jobs that time how soon shallownet reaches a peer's quality."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.harness import Quality, Setting, Trial

_EPOCHS = (1, 2, 3, 4, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60)


def set_target(race: str, setting: Setting, quality: Quality) -> Quality:
    """For the peer's side, which runs first."""
    _target_file(race, setting).write_text(str(_goodness(quality)))
    return quality


def shortest_fit(
    race: str, setting: Setting, fit: Callable[[int], Any], assess: Callable[[Any], Quality]
) -> Trial:
    """`fit` with the fewest epochs that reach the target, which are found before the timing."""
    epochs, target = 20, -math.inf  # without a peer
    if (path := _target_file(race, setting)).exists():
        target = float(path.read_text())
        epochs = next((n for n in _EPOCHS if _goodness(assess(fit(n))) >= target), _EPOCHS[-1])

    def assess_timed(model: Any) -> Quality:
        quality = assess(model)
        missed = {"MISSED THE TARGET": abs(target)} if _goodness(quality) < target else {}
        return quality | {"epochs": epochs} | missed

    return Trial(lambda: fit(epochs), assess_timed)


def _goodness(quality: Quality) -> float:
    return -quality["rmse"] if "rmse" in quality else quality["recall@20"]


def _target_file(race: str, setting: Setting) -> Path:
    return setting.scratch / f"{race}.target"

"""Jobs that time how soon shallownet reaches a peer's quality."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.harness import Quality, Setting, Trial

_EPOCHS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60)


def set_target(race: str, setting: Setting, quality: Quality) -> Quality:
    """For the peer's side, which runs first."""
    _target_file(race, setting).write_text(str(_goodness(quality)))
    return quality


def shortest_fit(
    race: str | float, setting: Setting, fit: Callable[[int], Any], assess: Callable[[Any], Quality]
) -> Trial:
    """`fit` with the fewest epochs that reach the target, which are found before the timing.

    `race` is the name under which a peer has set the target, or the target itself.
    """
    epochs, target = 20, -math.inf  # without a peer
    if not isinstance(race, str):
        target = race
    elif (path := _target_file(race, setting)).exists():
        target = float(path.read_text())
    if target > -math.inf:
        epochs = next((n for n in _EPOCHS if _goodness(assess(fit(n))) >= target), _EPOCHS[-1])
        time.sleep(0.5)  # until the threads that `assess` woke have stopped spinning

    def assess_timed(model: Any) -> Quality:
        quality = assess(model)
        missed = {"MISSED THE TARGET": abs(target)} if _goodness(quality) < target else {}
        return quality | {"epochs": epochs} | missed

    return Trial(lambda: fit(epochs), assess_timed)


def _goodness(quality: Quality) -> float:
    """The first measure decides. An error is better if lower."""
    name, value = next(iter(quality.items()))
    return -value if name in ("rmse", "mse", "objective") else value


def _target_file(race: str, setting: Setting) -> Path:
    return setting.scratch / f"{race}.target"

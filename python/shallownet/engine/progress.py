"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from shallownet.engine.constraints import Switch


class Report(Protocol):
    def __call__(self, done: float, note: str | None = None) -> None: ...


def _wanted(progress: Switch) -> bool:
    if progress != "auto":
        return bool(progress)
    is_terminal: Callable[[], bool] = getattr(sys.stderr, "isatty", bool)
    return is_terminal() or "ipykernel" in sys.modules


@contextmanager
def progress_bar(
    progress: Switch, label: str, unit: str, total: int | None = None
) -> Iterator[Report | None]:
    """Yield a function that takes the amount done so far, or None if no bar is wanted."""
    if not _wanted(progress):
        yield None
        return
    from tqdm import tqdm

    delay = 1 if progress == "auto" else 0
    with tqdm(desc=label, total=total, unit=f" {unit}", unit_scale=True, delay=delay) as bar:

        def report(done: float, note: str | None = None) -> None:
            if note is not None:
                bar.set_postfix_str(note, refresh=False)
            bar.update(int(done) - bar.n)

        yield report

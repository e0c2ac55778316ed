"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from shallownet.engine.constraints import Switch


class Bar:
    def __init__(self, bar: Any) -> None:
        self._bar = bar

    def advance_to(self, done: float) -> None:
        self._bar.update(int(done) - self._bar.n)

    def finish(self) -> None:
        """The work may have ended early."""
        self._bar.total = self._bar.n

    def set_note(self, note: str) -> None:
        self._bar.set_postfix_str(note, refresh=False)

    def make_way(self) -> None:
        """Clear the line for other output, until the next advance."""
        self._bar.clear()


def _wanted(progress: Switch) -> bool:
    if progress != "auto":
        return bool(progress)
    is_terminal: Callable[[], bool] = getattr(sys.stderr, "isatty", bool)
    return is_terminal() or "ipykernel" in sys.modules


@contextmanager
def progress_bar(
    progress: Switch, label: str, unit: str, total: int | None = None
) -> Iterator[Bar | None]:
    """Yield a bar, or None if none is wanted."""
    if not _wanted(progress):
        yield None
        return
    from tqdm import tqdm

    delay = 1 if progress == "auto" else 0
    with tqdm(desc=label, total=total, unit=f" {unit}", unit_scale=True, delay=delay) as bar:
        yield Bar(bar)

"""The memory and the CPU time that the machine, a container and `ulimit` allow this process."""

import math
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def check_bytes(needed: int, purpose: str) -> None:
    """Refuse arrays that cannot fit. The system would promise the pages, and then kill us."""
    if needed > (memory := min(_memory(), address_space())):
        raise MemoryError(
            f"{purpose} needs {needed / 1e9:,.1f} GB; this process may use {memory / 1e9:,.1f} GB"
        )


def address_space() -> float:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


@cache
def cpu_quota() -> float:
    """In cores."""
    quotas = _settings("", "cpu.max") + _settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min((math.ceil(time / period) for time, period in quotas if time > 0), default=math.inf)


@cache
def _memory() -> int:
    limits = _settings("", "memory.max") + _settings("memory", "memory.limit_in_bytes")
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([machine, *(limit for (limit,) in limits)])


def _settings(controller: str, *names: str) -> list[list[int]]:
    """The numbers in some files of this process's control group, and of each one above it.

    Version 1 has a tree for each controller, and version 2 one without a name.
    """
    own, found = Path(), []
    with suppress(OSError):
        for _, controllers, path in (x.split(":", 2) for x in _MEMBERSHIP.read_text().splitlines()):
            own = Path(path.lstrip("/")) if controller in controllers.split(",") else own
    for group in (own, *own.parents):
        with suppress(OSError, ValueError):  # no such file, or "max"
            texts = [(_CGROUPS / controller / group / name).read_text() for name in names]
            found.append([int(word) for word in " ".join(texts).split()])
    return found

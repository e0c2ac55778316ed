"""Runs the sides of a job in turn, each in a new process, and compares them."""

import gc
import math
import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypedDict

Quality = dict[str, float]


class Setting(NamedTuple):
    data: Path | None  # None asks for generated data
    scratch: Path
    threads: int
    scale: float


class Trial(NamedTuple):
    call: Callable[[], Any]  # what a user would call; only this is timed
    assess: Callable[[Any], Quality]  # of the call's result
    own_seconds: Callable[[Any], float] | None = None  # for a call that times its own work
    maps_files: bool = (
        False  # and unmaps them again, which the system's high-water mark would count
    )


# Loads its input and imports its library. It is pickled, so no lambda.
Side = Callable[[Setting], Trial]


class Job(NamedTuple):
    description: str
    ours: dict[str, Side]
    peers: dict[str, Side]  # they run first


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float
    quality: Quality


class Row(TypedDict):
    """One side of a job: medians over the rounds."""

    side: str
    ours: bool
    seconds: float
    ratio: float | None  # the fastest peer's time over this side's
    peak_megabytes: float
    quality: Quality


def run_job(job: Job, setting: Setting, repeats: int, with_peers: bool) -> list[Row]:
    sides = job.peers | job.ours if with_peers else job.ours
    runs: dict[str, list[Run]] = {label: [] for label in sides}
    for _ in range(repeats):
        for label, side in sides.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                runs[label].append(process.submit(_measure, side, setting).result())

    peer_runs = [runs[label] for label in job.peers if label in runs]
    fastest = [min(run.seconds for run in each) for each in zip(*peer_runs, strict=True)]

    def row(label: str, own: list[Run]) -> Row:
        ratios = [best / run.seconds for best, run in zip(fastest, own, strict=False)]
        names = dict.fromkeys(name for run in own for name in run.quality)
        return Row(
            side=label,
            ours=label in job.ours,
            seconds=median(run.seconds for run in own),
            ratio=median(ratios) if ratios else None,
            peak_megabytes=median(run.peak_megabytes for run in own),
            quality={k: float(median(r.quality[k] for r in own if k in r.quality)) for k in names},
        )

    return [row(label, own) for label, own in runs.items()]


def print_rows(rows: list[Row]) -> None:
    print(f"  {'':28} {'seconds':>8} {'ratio':>7} {'peak MB':>8}  quality")
    for row in rows:
        ratio = "-" if row["ratio"] is None else f"{row['ratio']:.1f}x"
        quality = ", ".join(f"{name} {value:.4g}" for name, value in row["quality"].items())
        print(
            f"  {row['side']:28} {row['seconds']:8.3f} {ratio:>7} "
            f"{row['peak_megabytes']:8.0f}  {quality}",
            flush=True,
        )


def _measure(side: Side, setting: Setting) -> Run:
    trial = side(setting)
    gc.collect()
    peak_rise = _sample_memory() if trial.maps_files else _watch_memory()
    start = time.perf_counter()
    result = trial.call()
    seconds = time.perf_counter() - start
    if trial.own_seconds is not None:
        seconds = trial.own_seconds(result)
    return Run(seconds, peak_rise(), trial.assess(result))


def _watch_memory() -> Callable[[], float]:
    """Returns a function for the peak rise in anonymous memory since now, in MB. Needs Linux."""
    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    except OSError:
        return lambda: math.nan
    anonymous = _megabytes("RssAnon")
    # The mark counts mapped files too, such as libraries, which stay mapped after the call.
    return lambda: _megabytes("VmHWM") - _megabytes("RssFile") - _megabytes("RssShmem") - anonymous


def _sample_memory() -> Callable[[], float]:
    """The same, from a look every 20 ms."""
    seen = [_megabytes("RssAnon")]

    def look() -> None:
        while True:
            time.sleep(0.02)
            seen.append(_megabytes("RssAnon"))

    threading.Thread(target=look, daemon=True).start()
    return lambda: max(seen) - seen[0]


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) * 1024e-6

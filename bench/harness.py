"""Runs the sides of a job in turn, each in a new process, and prints how they compare."""

import gc
import math
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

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


def run_job(name: str, job: Job, setting: Setting, repeats: int, with_peers: bool) -> None:
    print(f"\n{name}: {job.description}", flush=True)
    sides = job.peers | job.ours if with_peers else job.ours
    runs: dict[str, list[Run]] = {label: [] for label in sides}
    for _ in range(repeats):
        for label, side in sides.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                runs[label].append(process.submit(_measure, side, setting).result())

    peer_runs = [runs[label] for label in job.peers if label in runs]
    fastest = [min(run.seconds for run in each) for each in zip(*peer_runs, strict=True)]
    print(f"  {'':28} {'seconds':>8} {'ratio':>7} {'peak MB':>8}  quality")
    for label, own in runs.items():
        ratios = [best / run.seconds for best, run in zip(fastest, own, strict=False)]
        ratio = f"{median(ratios):.1f}x" if ratios else "-"
        measures = {
            k: [r.quality[k] for r in own if k in r.quality] for run in own for k in run.quality
        }
        quality = (f"{k} {median(values):.4g}" for k, values in measures.items())
        print(
            f"  {label:28} {median(run.seconds for run in own):8.3f} {ratio:>7} "
            f"{median(run.peak_megabytes for run in own):8.0f}  {', '.join(quality)}",
            flush=True,
        )


def _measure(side: Side, setting: Setting) -> Run:
    trial = side(setting)
    gc.collect()
    peak_rise = _watch_memory()
    start = time.perf_counter()
    result = trial.call()
    seconds = time.perf_counter() - start
    if trial.own_seconds is not None:
        seconds = trial.own_seconds(result)
    return Run(seconds, peak_rise(), trial.assess(result))


def _watch_memory() -> Callable[[], float]:
    """Returns a function for the peak rise in anonymous memory since now, in MB. Needs Linux."""

    def megabytes(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) * 1024e-6

    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    except OSError:
        return lambda: math.nan
    anonymous = megabytes("RssAnon")
    # The mark counts mapped files too, such as libraries, which stay mapped after the call.
    return lambda: megabytes("VmHWM") - megabytes("RssFile") - megabytes("RssShmem") - anonymous

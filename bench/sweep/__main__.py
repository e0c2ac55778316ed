import argparse
import json
import re
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bench.sweep.calls import FAMILIES, Shape

_TINY, _USUAL, _TENFOLD = 300, 10_000, 100_000
_SHAPES = [
    (_TINY, 7, False),
    (_TINY, 300, True),
    (_USUAL, 7, True),
    (_USUAL, 50, False),
    (_USUAL, 300, True),
    (_TENFOLD, 7, True),
    (_TENFOLD, 50, False),
]


def _seconds(call: Callable[[], Any]) -> float:
    """The best of up to five."""
    time.sleep(0.03)  # the other side's threads spin for a while
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.15:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.sweep")
    parser.add_argument("calls", nargs="?", default="", help="a pattern for the calls' names")
    parser.add_argument(
        "--save", type=Path, help="a JSON file for bench.page; it keeps other calls"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = []
    print(f"{'':34}{'rows':>7}{'dim':>4} {'skew':5} ms on 1 thread: ours, peer; and on 2")
    with tempfile.TemporaryDirectory() as scratch:
        for family in FAMILIES:
            for rows, dim, skewed in _SHAPES:
                for name, ours, peer in family(Shape(rows, dim, skewed, Path(scratch))):
                    if not re.search(args.calls, name):
                        continue
                    times = []
                    for threads in (1, 2):
                        with threadpool_limits(threads):
                            times += [round(1e3 * _seconds(side), 3) for side in (ours, peer)]
                    results.append([name, rows, dim, skewed, *times])
                    lost = any(10 < a > b for a, b in (times[:2], times[2:]))
                    shown = "".join(f"{each:9.1f}" for each in times)
                    print(
                        f"{name:34}{rows:7}{dim:4} {skewed!s:5}{shown}{'  LOST' * lost}", flush=True
                    )
    if args.save:
        earlier = json.loads(args.save.read_text()) if args.save.exists() else []
        merged = {tuple(row[:4]): row for row in earlier + results}
        args.save.write_text(json.dumps(list(merged.values()), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Writes the manual's tables of figures from the saved results: `python -m bench.page`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

PAGES = [Path(__file__).parent.parent / name for name in ("README.md", "docs/benchmarks.md")]

_HEADLINES = {
    "skipgram": "Skip-gram, Wikipedia",
    "node2vec-blogcatalog": "node2vec, BlogCatalog",
    "als-gowalla": "ALS, Gowalla",
    "ratings-jester": "Ratings, Jester",
    "libmf-jester": "The same, to LIBMF's best RMSE",
    "multiclass-news": "Linear SVM, 20 Newsgroups",
    "autoencoder-fashion": "Autoencoder, Fashion-MNIST",
    "kmeans-fashion": "k-means, Fashion-MNIST",
}
_GOAL = 2
_NOTICED = 10  # milliseconds
_OWN_COMPARISONS = ("disk-", "dask-")
_REGION = re.compile(r"(<!-- (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def rewritten(page: str) -> str:
    """A region names what it holds, or gives a pattern for its jobs."""
    results, sweep = (
        json.loads(Path(__file__).with_name(name).read_text())
        for name in ("results.json", "sweep.json")
    )

    def fill(region: re.Match[str]) -> str:
        lines = {
            "headline": _headlines(results["jobs"]),
            "machine": _machine(results["machine"]),
            "shortfalls": _shortfalls(results["jobs"]),
            "sweep": _sweep(sweep),
        }.get(region[2]) or _jobs(
            {k: v for k, v in results["jobs"].items() if re.match(region[2], k)}
        )
        return region[1] + "".join(f"{line}\n" for line in lines) + region[3]

    return _REGION.sub(fill, page)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(*header: str) -> Iterator[str]:
    yield _line(*header)
    yield "|---" * len(header) + "|"


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _headlines(jobs: dict[str, Any]) -> Iterator[str]:
    """Our first side, against each library's fastest."""
    yield from _table("Job", "Seconds", "Times as fast as")
    for name, title in _HEADLINES.items():
        rows = jobs[name]["rows"]
        ours = next(row["seconds"] for row in rows if row["ours"])
        ratios: dict[str, float] = {}
        for row in sorted(rows, key=lambda row: row["seconds"]):
            if not row["ours"]:
                ratios.setdefault(row["side"].split(",")[0], row["seconds"] / ours)
        shown = (f"{peer}: {ratio:.{int(ratio < 10)}f}x" for peer, ratio in ratios.items())
        yield _line(title, f"{ours:.2g}", "; ".join(shown))


def _machine(machine: dict[str, Any]) -> Iterator[str]:
    yield from _table("CPU", "Kernels", "Compiler", "Python", "Libraries")
    *settings, libraries = machine.values()
    yield _line(*settings, ", ".join(libraries))


def _jobs(jobs: dict[str, Any]) -> Iterator[str]:
    yield from _table("Job", "Side", "Seconds", "Ratio", "Peak MB", "Quality")
    for name, job in jobs.items():
        title = f"`{name}`: {job['about']}" + f" (median of {job['repeats']})" * (
            job["repeats"] > 1
        )
        for row in sorted(job["rows"], key=lambda row: not row["ours"]):
            ratio = (
                f"**{_number(round(row['ratio'], 2 if row['ratio'] < 2 else 1))}x**"
                if row["ours"] and row["ratio"]
                else ""
            )
            quality = ", ".join(f"{key} {value:.4g}" for key, value in row["quality"].items())
            memory = f"{max(row['peak_megabytes'], 0):,.0f}"
            yield _line(title, row["side"], _number(row["seconds"]), ratio, memory, quality)
            title = ""


def _shortfalls(jobs: dict[str, Any]) -> Iterator[str]:
    sides = [
        (name, row)
        for name, job in jobs.items()
        for row in job["rows"]
        if row["ours"] and row["ratio"] and not name.startswith(_OWN_COMPARISONS)
    ]
    for verdict, low, high in (("Lost", 0, 1), (f"Won by less than {_GOAL}x", 1, _GOAL)):
        found = [
            f"`{name}`" + row["side"].removeprefix("shallownet").replace(", ", " with ", 1)
            for name, row in sides
            if low <= row["ratio"] < high
        ]
        yield f"- **{verdict}:** {'; '.join(found) or 'none'}."


def _sweep(results: list[Any]) -> Iterator[str]:
    yield from _table(
        "Call", "Median ratio", "Time at tenfold", "Worst loss: rows, dim, threads", "Lost"
    )
    for name in dict.fromkeys(row[0] for row in results):
        own = {tuple(row[1:4]): row[4:] for row in results if row[0] == name}
        runs = [
            (t[at + 1] / t[at], t[at], shape, at // 2 + 1)
            for shape, t in own.items()
            for at in (0, 2)
        ]
        lost = [run for run in runs if run[0] < 1 and run[1] > _NOTICED]
        growth = max(
            own[10 * n, d, s][2] / t[2] for (n, d, s), t in own.items() if (10 * n, d, s) in own
        )
        worst = ""
        if lost:
            ratio, time, (rows, dim, _), threads = min(lost)
            worst = f"{ratio:.2f}x in {time:.0f} ms: {rows:,}, {dim}, {threads}"
        ratios = f"{_number(round(median(run[0] for run in runs), 1))}x"
        yield _line(
            f"`{name}`", ratios, f"{growth:.1f}x", worst, f"{len(lost)} of {len(runs)}" * bool(lost)
        )


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rewritten(path.read_text("utf-8")), "utf-8")

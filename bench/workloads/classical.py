"""Summaries and classical tests in memory."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from harness import RSCRIPT, Bench, Contender
from scipy import stats

import wilks

FIGURES = ["mean", "sd", "skewness", "excess_kurtosis", "min", "q1", "median", "q3", "max"]


def describe(bench: Bench, random: np.random.Generator) -> None:
    columns = {f"x{j}": random.gamma(2 + j, size=1_000_000) for j in range(10)}
    frame, x = pl.DataFrame(columns), pl.all()
    quantiles = [x.quantile(p, "linear") for p in (0.25, 0.5, 0.75)]
    figures = [x.mean(), x.std(), x.skew(), x.kurtosis(), x.min(), *quantiles, x.max()]
    named = [figure.name.suffix(name) for figure, name in zip(figures, FIGURES, strict=True)]

    def ours() -> list[float]:
        rows = wilks.describe(columns).to_dict()["columns"]
        return [row[figure] for figure in FIGURES for row in rows]

    bench.compare("describe 1M x 10", ours, {"polars": lambda: frame.select(named).row(0)}, group="classical")


def welch(bench: Bench, random: np.random.Generator, name: str, n: int) -> None:
    x, y = random.normal(size=n), random.normal(size=n)

    def ours() -> list[float]:
        result = wilks.test("t", "x, y", {"x": x, "y": y})
        return [result.statistic, result.p_value, result.conf_low]

    def scipy() -> list[float]:
        result = stats.ttest_ind(x, y, equal_var=False)
        return [result.statistic, result.pvalue, result.confidence_interval().low]

    bench.compare(name, ours, {"SciPy": scipy}, group="classical")


def interval_test(result: Any) -> list[float]:
    return [result.p_value, result.conf_low, result.conf_high]


def from_summaries(bench: Bench) -> None:
    """The peers give the p-value, and the interval where they have one."""

    def in_r(call: str, interval: bool = True) -> dict[str, Contender]:
        answer = "c(r$p.value, r$conf.int)" if interval else "r$p.value"
        return {"R": bench.r({"unused": [0]}, "invisible()", f"{{r <- {call}; {answer}}}")} if RSCRIPT else {}

    def compare(name: str, kind: str, options: dict[str, Any], peers: dict[str, Contender]) -> None:
        def ours() -> list[float]:
            result = wilks.test(kind, **options)
            return (
                [result.p_value]
                if kind == "multinomial" or len(options.get("counts", ())) > 2
                else interval_test(result)
            )

        bench.compare(name, ours, peers, group="classical", tolerance=1e-3)  # R's limits have four digits

    def binomial() -> list[float]:
        result = stats.binomtest(83, 240, 0.3)
        return [result.pvalue, *result.proportion_ci()]

    fourfold, sparse = [[23, 41], [37, 28]], [[4, 1, 6, 2], [2, 7, 1, 3], [5, 2, 2, 8]]
    table = [[52, 31, 44, 27], [38, 45, 29, 36], [41, 33, 50, 48]]
    cells = [182, 204, 171, 219, 196, 188]
    peers = {"SciPy": binomial} | in_r("binom.test(83, 240, 0.3)")
    compare("exact binomial test", "binomial", {"successes": 83, "trials": 240, "null": 0.3}, peers)
    rates = {"events": [41, 67], "exposure": [1200, 1450]}
    compare("exact test of two rates", "poisson", rates, in_r("poisson.test(c(41, 67), c(1200, 1450))"))
    peers = in_r("fisher.test(matrix(c(23, 37, 41, 28), 2))")
    compare("Fisher's test and interval, 2 x 2", "table", {"counts": fourfold, "method": "fisher"}, peers)
    peers = in_r("fisher.test(matrix(c(4, 2, 5, 1, 7, 2, 6, 1, 2, 2, 3, 8), 3))", interval=False)
    compare("Fisher's test, 3 x 4", "table", {"counts": sparse}, peers)
    peers = {"SciPy": lambda: stats.chi2_contingency(table).pvalue}
    peers |= in_r("chisq.test(matrix(c(52, 38, 41, 31, 45, 33, 44, 29, 50, 27, 36, 48), 3))", interval=False)
    compare("chi-squared test, 3 x 4", "table", {"counts": table}, peers)
    peers = {"SciPy": lambda: stats.chisquare(cells).pvalue}
    peers |= in_r("chisq.test(c(182, 204, 171, 219, 196, 188))", interval=False)
    compare("goodness of fit, 6 cells", "multinomial", {"counts": cells}, peers)


def from_rows(bench: Bench, random: np.random.Generator) -> None:
    n = 2_000_000
    x, noise = random.normal(size=(2, n))
    y = 0.001 * x + noise
    a, b = random.integers(6, size=n, dtype=np.int8), random.integers(8, size=n, dtype=np.int8)

    def pearson() -> list[float]:
        result = stats.pearsonr(x, y)
        return [result.pvalue, *result.confidence_interval()]

    def paired() -> list[float]:
        result = stats.ttest_rel(x, y)
        return [result.pvalue, *result.confidence_interval()]

    def crossed() -> float:
        return stats.chi2_contingency(np.bincount(8 * a + b).reshape(6, 8)).pvalue

    columns = {"x": x, "y": y, "a": pd.Categorical(a), "b": pd.Categorical(b)}
    for name, ours, peer in [
        ("correlation test, 2M pairs", lambda: interval_test(wilks.test("correlation", "x, y", columns)), pearson),
        ("paired t, 2M pairs", lambda: interval_test(wilks.test("t", "x, y", columns, paired=True)), paired),
        ("chi-squared test, 2M rows in 6 x 8", lambda: wilks.test("table", "a, b", columns).p_value, crossed),
    ]:
        bench.compare(name, ours, {"SciPy": peer}, group="classical")


def run(bench: Bench) -> None:
    random = np.random.default_rng(1)
    if bench.wants("describe 1M x 10"):
        describe(bench, random)
    for name, n in [("Welch's t, 50 + 50", 50), ("Welch's t, 2M + 2M", 2_000_000)]:
        if bench.wants(name):
            welch(bench, random, name, n)
    from_summaries(bench)
    from_rows(bench, random)

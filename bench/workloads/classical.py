"""Summaries and classical tests in memory."""

import numpy as np
import polars as pl
from harness import Bench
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
        result = wilks.test("t", "x, y", {"x": x, "y": y}).to_dict()
        return [result["statistic"], result["p_value"], result["conf_low"]]

    def scipy() -> list[float]:
        result = stats.ttest_ind(x, y, equal_var=False)
        return [result.statistic, result.pvalue, result.confidence_interval().low]

    bench.compare(name, ours, {"SciPy": scipy}, group="classical")


def run(bench: Bench) -> None:
    random = np.random.default_rng(1)
    if bench.wants("describe 1M x 10"):
        describe(bench, random)
    for name, n in [("Welch's t, 50 + 50", 50), ("Welch's t, 2M + 2M", 2_000_000)]:
        if bench.wants(name):
            welch(bench, random, name, n)

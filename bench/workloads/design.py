"""Simulation and the design of tests, beside what a SciPy user would write."""

import math

import numpy as np
from harness import Bench
from scipy import stats

import wilks

REPLICATES = 100_000


def gamma_mle(bench: Bench) -> None:
    """The two sides draw different samples, so their means agree only within Monte Carlo error."""

    def ours() -> list[float]:
        result = wilks.simulate("x ~ gamma", at="shape=2,rate=1", n=30, replicates=REPLICATES, threads=bench.threads)
        return [row["mean"] for row in result.to_dict()["estimators"]]

    def scipy_loop() -> np.ndarray:
        samples = np.random.default_rng(1).gamma(2, size=(REPLICATES, 30))
        shape, _, scale = np.array([stats.gamma.fit(sample, floc=0) for sample in samples]).T
        return np.array([shape.mean(), (1 / scale).mean()])

    name = "100,000 gamma MLEs at n = 30"
    bench.compare(name, ours, {"SciPy loop": scipy_loop}, group="design", tolerance=0.01)


def smallest_binomial_test(bench: Bench) -> None:
    null, alt = 0.5, 0.51

    def ours() -> list[float]:
        result = wilks.power("x ~ bernoulli", null=f"prob={null}", alt=f"prob={alt}", power=0.8, threads=bench.threads)
        return [result.to_dict()["n"]]

    def scipy_scan() -> list[float]:
        rough = (stats.norm.isf(0.05) + stats.norm.isf(0.2)) ** 2 * null * (1 - null) / (alt - null) ** 2
        n = np.arange(math.floor(0.95 * rough), math.ceil(1.05 * rough))
        return [n[stats.binom.sf(stats.binom.isf(0.05, n, null), n, alt) >= 0.8][0]]

    bench.compare("smallest n of an exact binomial test", ours, {"SciPy": scipy_scan}, group="design", tolerance=0)


def run(bench: Bench) -> None:
    gamma_mle(bench)
    smallest_binomial_test(bench)

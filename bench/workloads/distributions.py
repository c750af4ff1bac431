"""Distribution functions, samplers and reports.

The peers are SciPy's bare ufuncs, which are faster than scipy.stats, and NumPy's generator. Where there is no ufunc the
peer is a frozen scipy.stats distribution, or a density's formula in NumPy. wilks's distribution is frozen too, except
in the rows that say "parsed" and in the reports. It keeps nothing from one call to the next.
"""

from functools import partial

import numpy as np
from harness import Bench
from scipy import integrate, special, stats

import wilks

ALL_SIZES = (1_000_000, 20_000, 1_000, 100, 1)
LONG_AND_SHORT = (1_000_000, 1_000)
SHORT = (1_000,)

FUNCTIONS = [
    ("normal", "cdf", special.ndtr, ALL_SIZES),
    ("normal", "quantile", special.ndtri, LONG_AND_SHORT),
    ("t(5)", "cdf", partial(special.stdtr, 5.0), ALL_SIZES),
    ("t(5)", "quantile", partial(special.stdtrit, 5.0), LONG_AND_SHORT),
    ("gamma(2.5)", "pdf", lambda x: np.exp(1.5 * np.log(x) - x - special.gammaln(2.5)), LONG_AND_SHORT),
    ("gamma(2.5)", "cdf", partial(special.gammainc, 2.5), LONG_AND_SHORT),
    ("gamma(2.5)", "quantile", partial(special.gammaincinv, 2.5), LONG_AND_SHORT),
    ("beta(2.5, 4)", "cdf", partial(special.betainc, 2.5, 4.0), LONG_AND_SHORT),
    ("chisq(3, ncp = 2.5)", "cdf", lambda x: special.chndtr(x, 3.0, 2.5), LONG_AND_SHORT),
    ("poisson(20)", "cdf", lambda k: special.pdtr(k, 20.0), LONG_AND_SHORT),
    ("binomial(100, 0.3)", "quantile", stats.binom(100, 0.3).ppf, LONG_AND_SHORT),
    ("chisq(740)", "sf", partial(special.chdtrc, 740.0), SHORT),
    ("f(4, 37)", "quantile", partial(special.fdtri, 4.0, 37.0), SHORT),
    ("t(14, ncp = 2.2)", "cdf", partial(special.nctdtr, 14.0, 2.2), SHORT),
    ("weibull(1.3, 8)", "sf", lambda x: np.exp(-((x / 8) ** 1.3)), SHORT),
    ("logistic", "cdf", special.expit, SHORT),
]
SAMPLERS = [
    ("normal(5, 2)", lambda rng, n: rng.normal(5, 2, n)),
    ("gamma(2.5)", lambda rng, n: rng.standard_gamma(2.5, n)),
    ("poisson(20)", lambda rng, n: rng.poisson(20, n)),
    ("binomial(400, 0.15)", lambda rng, n: rng.binomial(400, 0.15, n)),
    ("beta(3, 1.5)", lambda rng, n: rng.beta(3, 1.5, n)),
    ("uniform(2, 7)", lambda rng, n: rng.uniform(2, 7, n)),
    ("exponential(4)", lambda rng, n: rng.exponential(0.25, n)),
]


def points(size: int) -> str:
    return {1: "1 point", 1_000_000: "1M points"}.get(size, f"{size:,} points")


def functions(bench: Bench, rng: np.random.Generator) -> None:
    for size in ALL_SIZES:
        for text, function, peer, sizes in FUNCTIONS:
            name = f"{text} {function}, {points(size)}"
            if size not in sizes or not bench.wants(name):
                continue
            law = wilks.Distribution(text, threads=bench.threads)
            x = rng.random(size) if function == "quantile" else law.sample(size)
            x = x.item() if size == 1 else x
            group = f"distribution functions, {points(size)}"
            peers = {"SciPy": partial(peer, x)}
            bench.compare(name, partial(getattr(law, function), x), peers, group=group, tolerance=1e-9)
            if size == 1_000 and function == "cdf" and text in ("normal", "t(5)"):

                def parsed(text: str = text, x: np.ndarray = x) -> np.ndarray:
                    return wilks.Distribution(text, threads=bench.threads).cdf(x)

                bench.compare(f"{name}, parsed", parsed, peers, group=group, tolerance=1e-9)


def joint(bench: Bench, rng: np.random.Generator) -> None:
    name = "normal log density in 12 dimensions, 300,000 points"
    if not bench.wants(name):
        return
    root = rng.normal(size=(12, 12))
    cov = root @ root.T + np.eye(12)
    law = wilks.Distribution(f"mvnormal(cov = matrix(c{tuple(cov.ravel().tolist())}, 12))", threads=bench.threads)
    x = law.sample(300_000)
    peers = {"SciPy": partial(stats.multivariate_normal(cov=cov).logpdf, x)}
    bench.compare(name, partial(law.logpdf, x), peers, group="distribution functions, joint", tolerance=1e-9)


def samplers(bench: Bench, rng: np.random.Generator) -> None:
    for text, peer in SAMPLERS:
        law = wilks.Distribution(text, threads=bench.threads)
        # The draws differ, so their means are compared.
        bench.compare(
            f"{text} sample, 1M draws",
            lambda law=law: law.sample(1_000_000).mean(),
            {"NumPy": lambda peer=peer: peer(rng, 1_000_000).mean()},
            group="samplers",
            tolerance=0.01,
        )


def reports(bench: Bench, rng: np.random.Generator) -> None:
    def moments(text: str, **options: object) -> list[float]:
        result = wilks.dist(text, "moments", threads=bench.threads, **options)
        return [result.mean, result.variance, result.skewness, result.excess_kurtosis]

    def excess_of_loss() -> list[float]:
        def moment(k: int, about: float) -> float:
            edge = (np.log(1000) - 6) / 1.2
            above = integrate.quad(lambda z: (np.exp(6 + 1.2 * z) - 1000 - about) ** k * np.exp(-z * z / 2), edge, 30)
            return above[0] / np.sqrt(2 * np.pi) + (-about) ** k * special.ndtr(edge)

        mean = moment(1, 0)
        variance = moment(2, mean)
        return [mean, variance, moment(3, mean) / variance**1.5, moment(4, mean) / variance**2 - 3]

    def simulated_quantile() -> float:
        return np.quantile(rng.gamma(2, size=1_000_000) * rng.lognormal(0, 0.5, 1_000_000), 0.9)

    group = "distribution reports"
    peers = {"SciPy": lambda: stats.weibull_min.stats(1.7, scale=3, moments="mvsk")}
    bench.compare("moments of a Weibull", partial(moments, "weibull(1.7, 3)"), peers, group=group)
    ours = partial(moments, "max(X - 1000, 0)", let="X ~ lognormal(6, 1.2)")
    bench.compare("moments of an excess of loss", ours, {"SciPy quad": excess_of_loss}, group=group)
    product = {"let": ["X ~ gamma(2)", "Y ~ lognormal(0, 0.5)"], "draws": 1_000_000, "threads": bench.threads}
    bench.compare(
        "quantile of a product, 1M draws",
        lambda: float(wilks.dist("X * Y", "quantile", 0.9, **product)),
        {"NumPy": simulated_quantile},
        group=group,
        tolerance=0.01,
    )


def run(bench: Bench) -> None:
    rng = np.random.default_rng(1)
    for workloads in (functions, joint, samplers, reports):
        workloads(bench, rng)

"""Distribution functions and samplers on arrays.

The peers are SciPy's bare ufuncs, which are faster than scipy.stats, and NumPy's generator. SciPy's own quantile is
used where there is no ufunc. wilks parses its distribution inside the timing.
"""

import numpy as np
from harness import Bench
from scipy import special, stats

import wilks

FUNCTIONS = [
    ("normal", "cdf", special.ndtr),
    ("normal", "quantile", special.ndtri),
    ("t(5)", "cdf", lambda x: special.stdtr(5, x)),
    ("t(5)", "quantile", lambda p: special.stdtrit(5, p)),
    ("gamma(2.5)", "pdf", lambda x: np.exp(1.5 * np.log(x) - x - special.gammaln(2.5))),
    ("gamma(2.5)", "cdf", lambda x: special.gammainc(2.5, x)),
    ("gamma(2.5)", "quantile", lambda p: special.gammaincinv(2.5, p)),
    ("beta(2.5, 4)", "cdf", lambda x: special.betainc(2.5, 4, x)),
    ("chisq(3, ncp = 2.5)", "cdf", lambda x: special.chndtr(x, 3, 2.5)),
    ("poisson(20)", "cdf", lambda k: special.pdtr(k, 20)),
    ("binomial(100, 0.3)", "quantile", lambda p: stats.binom.ppf(p, 100, 0.3)),
]
SAMPLERS = [
    ("normal(5, 2)", lambda rng, n: rng.normal(5, 2, n)),
    ("gamma(2.5)", lambda rng, n: rng.standard_gamma(2.5, n)),
    ("poisson(20)", lambda rng, n: rng.poisson(20, n)),
]
SIZES = {"1M": 1_000_000, "1,000": 1_000}


def run(bench: Bench) -> None:
    rng = np.random.default_rng(1)

    def law(text: str) -> wilks.Distribution:
        return wilks.Distribution(text, threads=bench.threads)

    for label, size in SIZES.items():
        for text, function, peer in FUNCTIONS:
            name = f"{text} {function}, {label} points"
            if not bench.wants(name):
                continue
            x = rng.random(size) if function == "quantile" else law(text).sample(size)
            bench.compare(
                name,
                lambda text=text, function=function, x=x: law(text).evaluate(function, x),
                {"SciPy": lambda peer=peer, x=x: peer(x)},
                group=f"distribution functions, {label} points",
                tolerance=1e-9,
            )
    for text, peer in SAMPLERS:
        # The draws differ, so their means are compared.
        bench.compare(
            f"{text} sample, 1M draws",
            lambda text=text: law(text).sample(1_000_000).mean(),
            {"NumPy": lambda peer=peer: peer(rng, 1_000_000).mean()},
            group="samplers",
            tolerance=0.01,
        )

"""Maximum likelihood for a distribution, on a million rows in memory, with standard errors.

SciPy's fit gives no standard errors and is timed without them. iminuit minimises a NumPy cost from a start near the
answer, with bounds; wilks is given neither. A built-in distribution is also timed as the peer of its written twin.
"""

import numpy as np
from harness import Bench
from iminuit import Minuit
from scipy import special, stats

import wilks

ROWS = 1_000_000
GROUP = "distribution fits"
WRITTEN_WEIBULL = "x ~ density(k/s * (x/s)^(k - 1) * exp(-(x/s)^k)) where x > 0, k > 0, s > 0"
WRITTEN_GAMMA = "x ~ density(b^a / gamma(a) * x^(a - 1) * exp(-b*x)) where x > 0, a > 0, b > 0"
WRITTEN_T = "x ~ density((1 + ((x - m)/s)^2/v)^(-(v + 1)/2) / (s * sqrt(v) * beta(v/2, 1/2))) where s > 0, v > 0"
GOMPERTZ = "x ~ logdensity(log(a) + b*x - a/b*expm1(b*x)) where x > 0, a > 0, b > 0"


def ours(model, columns, terms):
    def run():
        fit = wilks.fit(model, columns)
        return [fit.coef[term] for term in terms] + [fit.se[term] for term in terms]

    return run


def minuit(cost, start, positive):
    def run():
        search = Minuit(cost, *start)
        search.errordef = Minuit.LIKELIHOOD
        search.limits = [(0, None) if bounded else None for bounded in positive]
        search.migrad()
        search.hesse()
        return list(search.values)

    return run


def twin(bench, name, written, terms, built_in, columns):
    bench.compare(f"{name} 1M, written out", ours(written, columns, terms), {"built in": built_in}, group="twins")


def weibull(bench, random):
    x = 900 * random.weibull(1.7, ROWS)

    def cost(shape, scale):
        z = np.log(x / scale)
        return np.exp(shape * z).sum() - (shape - 1) * z.sum() - ROWS * np.log(shape / scale)

    built_in = ours("x ~ weibull", {"x": x}, ["shape", "scale"])
    peers = {"SciPy": lambda: stats.weibull_min.fit(x, floc=0)[::2], "iminuit": minuit(cost, [1.5, 1000], [1, 1])}
    bench.compare("Weibull 1M", built_in, peers, group=GROUP)
    twin(bench, "Weibull", WRITTEN_WEIBULL, "ks", built_in, {"x": x})


def student(bench, random):
    x = 10 + 2 * random.standard_t(4, ROWS)

    def cost(df, location, scale):
        constant = np.log(scale * np.sqrt(df)) + special.betaln(df / 2, 0.5)
        return (df + 1) / 2 * np.log1p(((x - location) / scale) ** 2 / df).sum() + ROWS * constant

    built_in = ours("x ~ t", {"x": x}, ["df", "location", "scale"])
    peers = {"iminuit": minuit(cost, [5, 9.5, 2.5], [1, 0, 1])}
    if bench.all_peers:
        peers["SciPy"] = lambda: stats.t.fit(x)
    bench.compare("t 1M", built_in, peers, group=GROUP)
    twin(bench, "t", WRITTEN_T, "vms", built_in, {"x": x})


def gompertz(bench, random):
    x = stats.gompertz(0.05, scale=12).rvs(ROWS, random_state=random)

    def cost(a, b):
        return a / b * np.expm1(b * x).sum() - b * x.sum() - ROWS * np.log(a)

    def scipy_fit():
        c, _, scale = stats.gompertz.fit(x, floc=0)
        return c / scale, 1 / scale

    peers = {"iminuit": minuit(cost, [0.005, 0.1], [1, 1])}
    if bench.all_peers:
        peers["SciPy"] = scipy_fit
    bench.compare("Gompertz 1M, a written density", ours(GOMPERTZ, {"x": x}, "ab"), peers, group=GROUP)


def gamma(bench, random):
    x = random.gamma(2.5, 40, ROWS)

    def scipy_fit():
        shape, _, scale = stats.gamma.fit(x, floc=0)
        return shape, 1 / scale

    built_in = ours("x ~ gamma", {"x": x}, ["shape", "rate"])
    bench.compare("gamma distribution 1M", built_in, {"SciPy": scipy_fit}, group=GROUP)
    twin(bench, "gamma distribution", WRITTEN_GAMMA, "ab", built_in, {"x": x})


def run(bench: Bench) -> None:
    workloads = {
        "Weibull 1M, written out": weibull,
        "t 1M, written out": student,
        "Gompertz 1M, a written density": gompertz,
        "gamma distribution 1M, written out": gamma,
    }
    for name, workload in workloads.items():
        if bench.wants(name):
            workload(bench, np.random.default_rng(3))

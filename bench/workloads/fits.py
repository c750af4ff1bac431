"""Maximum likelihood for a distribution, on rows in memory, with standard errors.

SciPy and scikit-learn give no standard errors and are timed without them. iminuit minimises a NumPy cost, with bounds
and no gradient. It and scikit-learn start near the answer; wilks is given no start. A built-in distribution is also
timed as the peer of its written twin.
"""

from dataclasses import dataclass, field

import numpy as np
from harness import Bench, Contender
from iminuit import Minuit
from scipy import special, stats
from sklearn.mixture import GaussianMixture

import wilks

WRITTEN_WEIBULL = "x ~ density(k/s * (x/s)^(k - 1) * exp(-(x/s)^k)) where x > 0, k > 0, s > 0"
WRITTEN_GAMMA = "x ~ density(b^a / gamma(a) * x^(a - 1) * exp(-b*x)) where x > 0, a > 0, b > 0"
WRITTEN_T = "x ~ density((1 + ((x - m)/s)^2/v)^(-(v + 1)/2) / (s * sqrt(v) * beta(v/2, 1/2))) where s > 0, v > 0"
GOMPERTZ = "x ~ logdensity(log(a) + b*x - a/b*expm1(b*x)) where x > 0, a > 0, b > 0"


@dataclass
class Case:
    model: str
    columns: dict[str, np.ndarray]
    terms: str
    peers: dict[str, Contender]
    slow_peers: dict[str, Contender] = field(default_factory=dict)
    twin: tuple[str, str] | None = None  # the model written out, and its terms


def ours(bench, model, columns, terms):
    names = terms.split()

    def run():
        fit = wilks.fit(model, columns, threads=bench.threads, kernels=bench.kernels)
        coef, se = fit.coef, fit.se
        return [coef[name] for name in names] + [se[name] for name in names]

    return run


def minuit(rows, cost, start, limits):
    """`limits` has a letter for each parameter: r for any real, p for positive and u for the unit interval."""

    def run():
        search = Minuit(cost, *start)
        search.errordef = Minuit.LIKELIHOOD
        search.limits = [{"r": (None, None), "p": (0, None), "u": (0, 1)}[letter] for letter in limits]
        if rows < 1000:
            search.tol = 1e-5  # its default leaves too few digits on small samples
        search.migrad()
        search.hesse()
        return list(search.values)

    return run


def survreg(bench, columns, response, dist, spread):
    """The coefficients, then `spread`, an expression in the fit's scale."""
    fit = f"f <- survreg({response} ~ u + v + w, d, dist = '{dist}'); c(coef(f), {spread})"
    return bench.r(columns, "library(survival)", fit)


def weibull(bench, random, rows):
    x = 900 * random.weibull(1.7, rows)

    logs = np.log(x)
    total = logs.sum()

    def cost(shape, scale):
        powers = np.exp(shape * logs).sum() / scale**shape
        return powers - (shape - 1) * (total - rows * np.log(scale)) - rows * np.log(shape / scale)

    peers, slow = (
        {"iminuit": minuit(rows, cost, [1.5, 1000], "pp")},
        {"SciPy": lambda: stats.weibull_min.fit(x, floc=0)[::2]},
    )
    return Case("x ~ weibull", {"x": x}, "shape scale", peers, slow, (WRITTEN_WEIBULL, "k s"))


def student(bench, random, rows):
    x = 10 + 2 * random.standard_t(4, rows)

    def cost(df, location, scale):
        constant = np.log(scale * np.sqrt(df)) + special.betaln(df / 2, 0.5)
        return (df + 1) / 2 * np.log1p(((x - location) / scale) ** 2 / df).sum() + rows * constant

    peers, slow = {"iminuit": minuit(rows, cost, [5, 9.5, 2.5], "prp")}, {"SciPy": lambda: stats.t.fit(x)}
    return Case("x ~ t", {"x": x}, "df location scale", peers, slow, (WRITTEN_T, "v m s"))


def gompertz(bench, random, rows):
    x = stats.gompertz(0.05, scale=12).rvs(rows, random_state=random)

    def cost(a, b):
        return a / b * np.expm1(b * x).sum() - b * x.sum() - rows * np.log(a)

    def scipy_fit():
        c, _, scale = stats.gompertz.fit(x, floc=0)
        return c / scale, 1 / scale

    return Case(GOMPERTZ, {"x": x}, "a b", {"iminuit": minuit(rows, cost, [0.005, 0.1], "pp")}, {"SciPy": scipy_fit})


def gamma(bench, random, rows):
    x = random.gamma(2.5, 40, rows)

    def scipy_fit():
        shape, _, scale = stats.gamma.fit(x, floc=0)
        return shape, 1 / scale

    return Case("x ~ gamma", {"x": x}, "shape rate", {"SciPy": scipy_fit}, twin=(WRITTEN_GAMMA, "a b"))


def laplace(bench, random, rows):
    x = random.laplace(3, 2, rows)
    return Case("x ~ laplace", {"x": x}, "location scale", {"SciPy": lambda: stats.laplace.fit(x)})


def covariates(random, rows):
    columns = {"u": random.normal(size=rows), "v": random.uniform(20, 70, rows), "w": random.integers(0, 2, rows) * 1.0}
    return columns, 5 + 0.3 * columns["u"] - 0.02 * columns["v"] + 0.5 * columns["w"]


def censor(random, times):
    ends = random.uniform(0, 2, len(times)) * np.quantile(times, 0.8)
    return {"t": np.minimum(times, ends), "event": (times <= ends) * 1.0}


def weibull_regression(bench, random, rows):
    columns, centre = covariates(random, rows)
    columns |= censor(random, np.exp(centre) * random.weibull(1.4, rows))
    model = "censored(t, event) ~ weibull(k, exp(a + b*u + c*v + d*w))"
    peer = survreg(bench, columns, "Surv(t, event)", "weibull", "1 / f$scale")
    return Case(model, columns, "a b c d k", {"survreg": peer})


def lognormal_regression(bench, random, rows):
    columns, centre = covariates(random, rows)
    columns |= censor(random, random.lognormal(centre, 0.8))
    model = "censored(t, event) ~ lognormal(a + b*u + c*v + d*w, s)"
    peer = survreg(bench, columns, "Surv(t, event)", "lognormal", "f$scale")
    return Case(model, columns, "a b c d s", {"survreg": peer})


def interval_regression(bench, random, rows):
    columns, centre = covariates(random, rows)
    times, gaps = np.exp(centre) * random.weibull(1.4, rows), random.uniform(10, 30, rows)
    visits = np.floor(times / gaps)
    columns["lo"] = np.where(visits > 0, np.minimum(visits, 8) * gaps, np.nan)
    columns["hi"] = np.where(visits < 8, (visits + 1) * gaps, np.nan)
    model = "interval(lo, hi) ~ weibull(k, exp(a + b*u + c*v + d*w))"
    peer = survreg(bench, columns, "Surv(lo, hi, type = 'interval2')", "weibull", "1 / f$scale")
    return Case(model, columns, "a b c d k", {"survreg": peer})


def censored_gamma(bench, random, rows):
    columns = censor(random, random.gamma(2.5, 40, rows))
    seen, unseen = columns["t"][columns["event"] == 1], columns["t"][columns["event"] == 0]
    count, total, logs = len(seen), seen.sum(), np.log(seen).sum()

    def cost(shape, rate):
        exact = count * (shape * np.log(rate) - special.gammaln(shape)) + (shape - 1) * logs - rate * total
        return -exact - np.log(special.gammaincc(shape, rate * unseen)).sum()

    return Case(
        "censored(t, event) ~ gamma", columns, "shape rate", {"iminuit": minuit(rows, cost, [2.2, 0.022], "pp")}
    )


def mixture(bench, random, rows):
    x = np.where(random.uniform(size=rows) < 0.35, random.normal(54, 6, rows), random.normal(76, 8, rows))

    def cost(w, m1, s1, m2, s2):
        first, second = np.exp(-0.5 * ((x - m1) / s1) ** 2), np.exp(-0.5 * ((x - m2) / s2) ** 2)
        return -np.log(w / s1 * first + (1 - w) / s2 * second).sum()

    def scikit_learn():
        near = {"weights_init": [0.4, 0.6], "means_init": [[52], [78]], "precisions_init": [1 / 49, 1 / 49]}
        fit = GaussianMixture(2, covariance_type="spherical", tol=1e-12, max_iter=999, init_params="random", **near)
        means, sds = fit.fit(x[:, None]).means_[:, 0], np.sqrt(fit.covariances_)
        return fit.weights_[0], means[0], sds[0], means[1], sds[1]

    peers = {"iminuit": minuit(rows, cost, [0.4, 52, 7, 78, 7], "urprp")}
    return Case("x ~ mixture(normal, normal)", {"x": x}, "w mean1 sd1 mean2 sd2", peers, {"scikit-learn": scikit_learn})


def distributional(bench, random, rows):
    u, v = random.normal(size=rows), random.uniform(0, 3, rows)
    y = random.normal(2 + 0.7 * u - 0.4 * v, np.exp(-0.5 + 0.3 * u + 0.2 * v))

    def cost(a, b, c, d, e, f):
        log_sd = d + e * u + f * v
        z = (y - a - b * u - c * v) * np.exp(-log_sd)
        return log_sd.sum() + 0.5 * (z @ z)

    model = "y ~ normal(a + b*u + c*v, exp(d + e*u + f*v))"
    peers = {"iminuit": minuit(rows, cost, [2.2, 0.6, -0.5, -0.4, 0.25, 0.25], "rrrrrr")}
    return Case(model, {"y": y, "u": u, "v": v}, "a b c d e f", peers)


WORKLOADS = [  # the name, with a place for the size; the case; a large and a small number of rows
    ("Weibull {}", weibull, 1_000_000, 50),
    ("t {}", student, 1_000_000, 200),
    ("Gompertz {}, a written density", gompertz, 1_000_000, 100),
    ("gamma distribution {}", gamma, 1_000_000, 100),
    ("Laplace {}", laplace, 1_000_000, 100),
    ("censored Weibull regression {}", weibull_regression, 300_000, 200),
    ("censored lognormal regression {}", lognormal_regression, 300_000, 500),
    ("interval-censored Weibull regression {}", interval_regression, 300_000, 300),
    ("censored gamma {}", censored_gamma, 500_000, 150),
    ("mixture of two normals {}", mixture, 500_000, 500),
    ("regression of a normal's mean and sd {}", distributional, 500_000, 250),
]


def run(bench: Bench) -> None:
    for large in True, False:
        for title, make, many, few in WORKLOADS:
            name = title.format(few if not large else "1M" if many == 1_000_000 else f"{many // 1000}k")
            written = f"{name}, written out"
            if not (bench.wants(name) or (large and bench.wants(written))):
                continue
            case = make(bench, np.random.default_rng(3), many if large else few)
            built_in = ours(bench, case.model, case.columns, case.terms)
            peers = case.peers | (case.slow_peers if bench.all_peers else {})
            bench.compare(name, built_in, peers, group="distribution fits" if large else "small distribution fits")
            if large and case.twin:
                twin = ours(bench, case.twin[0], case.columns, case.twin[1])
                bench.compare(written, twin, {"built in": built_in}, group="twins")

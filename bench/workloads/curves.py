"""Non-linear least squares, with standard errors.

Every contender gets the same starting values, 20% from the truth. SciPy also gets a Jacobian written by hand.
"""

import numpy as np
from harness import Bench
from scipy.optimize import curve_fit

import wilks


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def decay_jacobian(x, a, b, c):
    fall = np.exp(-b * x)
    return np.array([fall, -a * x * fall, np.ones_like(x)])


def hill(x, top, mid, slope):
    return top / (1 + (mid / x) ** slope)


def hill_jacobian(x, top, mid, slope):
    logs = np.log(mid / x)
    share = 1 / (1 + np.exp(slope * logs))
    spread = -top * share * (1 - share)
    return np.array([share, spread * slope / mid, spread * logs])


CURVES = [
    ("decay", "a*exp(-b*x) + c", decay, decay_jacobian, {"a": 3, "b": 0.7, "c": 1}),
    ("Hill", "top / (1 + (mid/x)^slope)", hill, hill_jacobian, {"top": 4, "mid": 1.5, "slope": 2}),
]


def compare(bench: Bench, name: str, rows: int, text: str, mean, jacobian, truth: dict[str, float]) -> None:
    random = np.random.default_rng(1)
    x = random.uniform(0.01, 6, rows)
    data = {"x": x, "y": mean(x, **truth) + random.normal(0, 0.2, rows)}
    start = {key: 1.2 * value for key, value in truth.items()}

    def ours():
        fit = wilks.nls(f"y ~ {text}", data, start=start, threads=bench.threads, kernels=bench.kernels)
        return [fit.coef[key] for key in truth] + [fit.se[key] for key in truth]

    def scipy():
        found, covariance = curve_fit(mean, x, data["y"], list(start.values()), jac=jacobian, col_deriv=True)
        return [*found, *np.sqrt(np.diag(covariance))]

    in_r = f"coef(summary(nls(y ~ {text}, d, c({', '.join(f'{k}={v}' for k, v in start.items())}))))[, 1:2]"
    peers = {"SciPy": scipy} | ({"R": bench.r(data, "", f"c({in_r})")} if bench.all_peers else {})
    bench.compare(name, ours, peers, group="curves")


def run(bench: Bench) -> None:
    for rows, size in (1_000_000, "1M"), (200, "200"):
        for label, *curve in CURVES:
            if bench.wants(name := f"nls {label} {size}"):
                compare(bench, name, rows, *curve)

"""What the threads gain: each fit is timed against itself on one thread."""

import numpy as np
from harness import Bench
from workloads.regression import Shape, make_frame, right_side

import wilks

SHAPES = [
    Shape("logistic 150k x 70", "binomial", "logit", 150_000, 70),
    Shape("probit 900k x 6", "binomial", "probit", 900_000, 6),
    Shape("negative binomial 600k x 5", "negative_binomial", "log", 600_000, 5, intercept=1),
    Shape("Poisson 1.2M, three factors", "poisson", "log", 1_200_000, levels=(7, 25, 150)),
    Shape("linear 30k x 600", "gaussian", "identity", 30_000, 600),
]


def against_one_thread(bench: Bench, name: str, work) -> None:
    bench.compare(name, lambda: work(bench.threads), {"one thread": lambda: work(1)}, group="threads", tolerance=0)


def regression(shape: Shape, kernels: str | None):
    frame, formula = make_frame(shape), "y ~ " + " + ".join(filter(None, right_side(shape)))
    options = {"family": shape.family, "link": shape.link, "kernels": kernels}
    return lambda threads: wilks.glm(formula, frame, threads=threads, **options).se_array


def distribution(model: str, x: np.ndarray, kernels: str | None):
    return lambda threads: wilks.fit(model, {"x": x}, threads=threads, kernels=kernels).se_array


def bootstrap(kernels: str | None):
    frame = make_frame(Shape("", "binomial", "logit", 800, 4))

    def work(threads: int) -> list[float]:
        fit = wilks.glm("y ~ .", frame, family="binomial", ci="bootstrap", seed=3, threads=threads, kernels=kernels)
        return [row["conf_low"] for row in fit["coefficients"]]

    return work


def run(bench: Bench) -> None:
    makers = {shape.name: lambda shape=shape: regression(shape, bench.kernels) for shape in SHAPES}
    draws = np.random.default_rng(12)
    makers["t 2M"] = lambda: distribution("x ~ t", 3 + draws.standard_t(6, 2_000_000), bench.kernels)
    makers["Weibull 3M"] = lambda: distribution("x ~ weibull", draws.weibull(0.8, 3_000_000), bench.kernels)
    makers["bootstrap, logistic 800 x 4"] = lambda: bootstrap(bench.kernels)
    for name, make in makers.items():
        if bench.wants(f"threads: {name}"):
            against_one_thread(bench, f"threads: {name}", make())

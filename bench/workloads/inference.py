"""Profile intervals, groups, the bootstrap and sandwiches.

wilks starts from a formula and columns. The loops over fastglm get their matrices ready made, outside the timing, and
run on one thread, as such a loop does.
"""

import numpy as np
from harness import Bench, Timed, best_time
from scipy import special

import wilks

GROUP = "inference"


def logistic(rows: int, width: int) -> tuple[str, dict[str, np.ndarray]]:
    rng = np.random.default_rng([rows, width])
    columns = {f"x{j}": rng.normal(size=rows) for j in range(width)}
    eta = -0.3 + sum(x * rng.uniform(0.5, 1) / width**0.5 for x in columns.values())
    return "y ~ " + " + ".join(columns), columns | {"y": rng.binomial(1, special.expit(eta)).astype(float)}


def profiles(bench: Bench, name: str) -> None:
    formula, data = logistic(100_000, 10)
    fit = wilks.glm(formula, data, family="binomial", threads=bench.threads)
    peer = bench.r(data, f"library(MASS); m <- glm({formula}, binomial, d)", "t(confint(m))")
    bench.compare(name, lambda: list(dict(fit.confint(method="profile")).values()), {"R confint": peer}, group=GROUP)


def groups(bench: Bench, name: str) -> None:
    formula, data = logistic(2_000_000, 4)
    data["g"] = np.repeat(np.arange(10_000.0), 200)

    def ours() -> Timed:
        """Reading the answers out, to check them, is not timed."""
        run = best_time(
            lambda: wilks.glm(formula, data, family="binomial", by="g", threads=bench.threads), bench.budget
        )
        return Timed(run.seconds, [fit["coefficients"][1]["estimate"] for fit in run.answer["groups"]])

    peer = bench.r(
        data,
        f"library(fastglm); X <- model.matrix({formula}, d); rownames(X) <- NULL; family <- binomial(); "
        "parts <- lapply(split(seq_len(nrow(d)), d$g), function(i) list(X[i, ], d$y[i]))",
        "sapply(parts, function(p) fastglmPure(p[[1]], p[[2]], family, method = 2)$coefficients[2])",
    )
    bench.compare(name, ours, {"fastglm loop": peer}, group=GROUP)


def bootstrap(bench: Bench, name: str) -> None:
    formula, data = logistic(1000, 5)

    def ours() -> list[float]:
        options = {"ci": "bootstrap", "replicates": 2000, "threads": bench.threads}
        rows = wilks.glm(formula, data, family="binomial", **options).to_dict()["coefficients"]
        return [row["bootstrap_std_error"] for row in rows]

    peer = bench.r(
        data,
        f"library(fastglm); X <- model.matrix({formula}, d); rownames(X) <- NULL; family <- binomial(); set.seed(1); "
        "estimates <- fastglmPure(X, d$y, family, method = 2)$coefficients",
        "apply(replicate(2000, {i <- sample.int(nrow(X), replace = TRUE); "
        "fastglmPure(X[i, ], d$y[i], family, start = estimates, method = 2)$coefficients}), 1, sd)",
    )
    bench.compare(name, ours, {"fastglm loop": peer}, group=GROUP, tolerance=0.1)  # the draws differ


def sandwich(bench: Bench, name: str) -> None:
    formula, data = logistic(1_000_000, 10)
    data["g"] = np.arange(1_000_000.0) % 5000
    ours, theirs = ("cluster:g", "~g") if "cluster" in name else ("hc1", "'hetero'")
    peer = bench.r(
        data,
        "library(fixest); setFixest_nthreads(threads)",
        f"se(feglm({formula}, d, binomial, vcov = {theirs}))[2]",
    )

    def errors() -> float:
        return wilks.glm(formula, data, family="binomial", vcov=ours, threads=bench.threads).se["x0"]

    bench.compare(name, errors, {"fixest": peer}, group=GROUP)


WORKLOADS = {
    "profile intervals, logistic 100k x 10": profiles,
    "10,000 groups of 200 rows, logistic": groups,
    "2,000 bootstrap replicates, logistic 1,000 x 5": bootstrap,
    "robust errors, logistic 1M x 10": sandwich,
    "clustered errors, logistic 1M x 10": sandwich,
}


def run(bench: Bench) -> None:
    for name, workload in WORKLOADS.items():
        if bench.wants(name):
            workload(bench, name)

"""Tests, tables of terms, derived quantities and comparisons. Each side starts from its finished fit."""

import numpy as np
from harness import Bench
from workloads.inference import logistic

import wilks

GROUP = "inference"
SHAPES = {"240 x 6": (240, 6), "400k x 9": (400_000, 9)}

# fastglm on columns of a ready-made matrix, which is quicker than R's own anova, drop1 and update.
REFITS = (
    "library(fastglm); X <- model.matrix({formula}, d); rownames(X) <- NULL; y <- d$y; "
    "family <- binomial(); p <- ncol(X); "
    "full <- fastglmPure(X, y, family, method = 2); "
    "refit <- function(k) fastglmPure(X[, k, drop = FALSE], y, family, start = full$coefficients[k], method = 2)"
)


def ratio_and_score(bench: Bench, name: str, formula: str, data: dict[str, np.ndarray]) -> None:
    fit = wilks.glm(formula, data, family="binomial", threads=bench.threads)

    def ours() -> list[float]:
        return [row["statistic"] for row in fit.test("x0 = 0, x1 = 0").tests if row["method"] != "wald"]

    peer = bench.r(
        data,
        REFITS.format(formula=formula),
        "null <- refit(-(2:3)); mu <- null$fitted.values; u <- crossprod(X, y - mu); "
        "c(null$deviance - full$deviance, sum(u * solve(crossprod(X * sqrt(mu * (1 - mu))), u)))",
    )
    bench.compare(name, ours, {"fastglm": peer}, group=GROUP)


def deviance_tables(bench: Bench, name: str, formula: str, data: dict[str, np.ndarray]) -> None:
    fit = wilks.glm(formula, data, family="binomial", threads=bench.threads)

    def ours() -> list[float]:
        tables = fit.anova()
        return [row["deviance"] for row in tables["anova"] + tables["term_tests"]]

    peer = bench.r(
        data,
        REFITS.format(formula=formula),
        "c(-diff(c(sapply(2:p - 1, function(k) refit(1:k)$deviance), full$deviance)), "
        "sapply(2:p, function(k) refit(-k)$deviance) - full$deviance)",
    )
    bench.compare(name, ours, {"fastglm loop": peer}, group=GROUP)


def variance_tables(bench: Bench, name: str, formula: str, data: dict[str, np.ndarray]) -> None:
    """R reads the sequential table off the fit's QR factor. wilks also gives each term given the others."""
    fit = wilks.lm(formula, data, threads=bench.threads)
    peer = bench.r(data, f"m <- lm({formula}, d)", "anova(m)[['Sum Sq']]")
    bench.compare(name, lambda: [row["sum_sq"] for row in fit.anova()["anova"]], {"R anova": peer}, group=GROUP)


def delta_method(bench: Bench, name: str, formula: str, data: dict[str, np.ndarray]) -> None:
    fit = wilks.glm(formula, data, family="binomial", threads=bench.threads)

    def ours() -> list[float]:
        row = fit.derive("ed50 = -(Intercept)/x0").derived[0]
        return [row[key] for key in ("estimate", "std_error", "conf_low", "conf_high")]

    peer = bench.r(
        data,
        f"library(MASS); m <- glm({formula}, binomial, d)",
        "e <- dose.p(m); se <- attr(e, 'SE')[1]; c(e[1], se, e[1] + qnorm(c(0.025, 0.975)) * se)",
    )
    bench.compare(name, ours, {"R dose.p": peer}, group=GROUP)


def comparison(bench: Bench, name: str, formula: str, data: dict[str, np.ndarray]) -> None:
    """wilks checks that the fits have the same rows and are nested; R takes that on trust."""
    formulas = ["y ~ x0 + x1", "y ~ x0 + x1 + x2 + x3", formula]
    fits = [wilks.glm(text, data, family="binomial", threads=bench.threads) for text in formulas]

    def ours() -> list[float]:
        result = wilks.compare(*fits, threads=bench.threads)
        return [row["statistic"] for row in result.tests] + [row["aic"] for row in result.models]

    peer = bench.r(
        data,
        "; ".join(f"m{i} <- glm({text}, binomial, d)" for i, text in enumerate(formulas)),
        "c(anova(m0, m1, m2, test = 'LRT')$Deviance[-1], AIC(m0, m1, m2)$AIC)",
    )
    bench.compare(name, ours, {"R anova": peer}, group=GROUP)


WORKLOADS = {
    "likelihood-ratio and score tests, logistic": ratio_and_score,
    "analysis of deviance, logistic": deviance_tables,
    "analysis of variance, linear": variance_tables,
    "delta method, logistic": delta_method,
    "comparing three fits, logistic": comparison,
}


def run(bench: Bench) -> None:
    for shape, size in SHAPES.items():
        for title, workload in WORKLOADS.items():
            if bench.wants(name := f"{title} {shape}"):
                workload(bench, name, *logistic(*size))

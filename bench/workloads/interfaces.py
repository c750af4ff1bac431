"""The C interface on arrays, and the command as a whole process on a small file."""

import json
import subprocess

import numpy as np
from harness import BUILD, COMMAND, ROOT, RSCRIPT, Bench, Timed
from workloads.inference import logistic

GROUP = "interfaces"


def c_interface(bench: Bench, name: str, rows: int, width: int) -> None:
    """bench/fit.c times itself, from arrays to standard errors. fastglm gets its matrix ready made."""
    formula, data = logistic(rows, width)
    library = [f"-I{ROOT / 'include'}", f"-L{BUILD}", f"-Wl,-rpath,{BUILD.resolve()}", "-lwilks", "-lm"]
    subprocess.run(["cc", "-O2", ROOT / "bench" / "fit.c", "-o", BUILD / "bench_fit", *library], check=True)

    def ours() -> Timed:
        arguments = [rows, len(data), bench.threads, bench.budget, *filter(None, [bench.kernels])]
        columns = np.array(list(data.values())).tobytes()
        output = subprocess.check_output([BUILD / "bench_fit", *map(str, arguments)], input=columns)
        seconds, *answer = map(float, output.split())
        return Timed(seconds, answer)

    peer = bench.r(
        data,
        f"library(fastglm); X <- model.matrix({formula}, d); rownames(X) <- NULL; family <- binomial()",
        "m <- fastglmPure(X, d$y, family, method = 2); c(m$coefficients, m$se)",
    )
    bench.compare(name, ours, {"fastglm": peer}, group=GROUP, tolerance=1e-3)


def whole_process(bench: Bench, name: str) -> None:
    formula, path = "low ~ age + lwt + smoke + ht", ROOT / "examples" / "birthwt.csv"
    script = f"cat(coef(summary(glm({formula}, binomial, read.csv(commandArgs(TRUE)))))[, 1:2])"

    def ours() -> list[float]:
        output = subprocess.check_output([COMMAND, "glm", formula, path, "--family", "binomial", "--json"])
        return [row[key] for key in ("estimate", "std_error") for row in json.loads(output)["coefficients"]]

    def rscript() -> list[float]:
        arguments = [RSCRIPT, "--vanilla", "--default-packages=stats,utils", "-e", script, path]
        return list(map(float, subprocess.check_output(arguments).split()))

    bench.compare(name, ours, {"Rscript": rscript}, group=GROUP, tolerance=1e-3)


def run(bench: Bench) -> None:
    for name, shape in {"C: logistic 150 x 3": (150, 3), "C: logistic 750k x 17": (750_000, 17)}.items():
        if bench.wants(name):
            c_interface(bench, name, *shape)
    whole_process(bench, "the command, from a 189-row file to a logistic fit")

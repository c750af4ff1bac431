"""From a CSV file to results. wilks runs as a whole process; polars is timed inside this one, already imported."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import COMMAND, Bench
from sklearn.linear_model import LogisticRegression

GROUP = "files"


def run_command(bench: Bench, *arguments: str | Path) -> Any:
    options = ["--json", "--threads", str(bench.threads), *(["--kernels", bench.kernels] if bench.kernels else [])]
    return json.loads(subprocess.run([COMMAND, *arguments, *options], check=True, stdout=subprocess.PIPE).stdout)


def estimates(bench: Bench, *arguments: str | Path) -> list[float]:
    return [row["estimate"] for row in run_command(bench, *arguments)["coefficients"]]


def numbers(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(20, rows))
    y = rng.random(rows) < 1 / (1 + np.exp(0.3 - rng.normal(0, 0.2, 20) @ x))
    return pl.DataFrame({"y": y.astype(int)} | {f"x{j}": column for j, column in enumerate(x)})


def words(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(rows)
    names = pl.Series(["".join(map(chr, rng.integers(97, 123, rng.integers(4, 24)))) for _ in range(400)])
    columns = {f"f{levels}": names.gather(rng.integers(0, levels, rows)) for levels in (3, 5, 10, 20, 50, 400)}
    remarks = pl.select(pl.format("order {}, shipped", pl.int_range(rows))).to_series()
    return pl.DataFrame({"y": rng.normal(size=rows).round(3)} | columns | {"remarks": remarks})


def peer_logistic(path: Path) -> np.ndarray:
    frame = pl.read_csv(path)
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6).fit(frame.drop("y").to_numpy(), frame["y"])
    return np.append(fit.intercept_, fit.coef_)


def compare_reading(bench: Bench, name: str, path: Path, write: Callable[[], None], formula: str) -> None:
    """wilks reads and fits; polars only reads the same columns, and counts the rows."""
    if not bench.wants(name):
        return
    write()
    columns = [column for column in pl.read_csv(path, n_rows=1).columns if column != "remarks"]
    peers = {"polars read_csv alone": lambda: pl.read_csv(path, columns=columns).height}
    bench.compare(name, lambda: run_command(bench, "lm", formula, path)["n"], peers, group=GROUP)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for name, rows, decimals in [("6 decimals", 1_300_000, 6), ("17 digits", 640_000, None)]:
            if bench.wants(name := f"250 MB CSV to a logistic fit, {name}"):
                numbers(rows).write_csv(path, float_precision=decimals)
                bench.compare(
                    name,
                    lambda: estimates(bench, "glm", "y ~ .", path, "--family", "binomial"),
                    {"polars and scikit-learn": lambda: peer_logistic(path)},
                    group=GROUP,
                    tolerance=1e-3,
                )
        compare_reading(
            bench,
            "95 MB numeric CSV to a linear fit",
            path,
            lambda: numbers(500_000).write_csv(path, float_precision=6),
            "y ~ .",
        )
        compare_reading(
            bench,
            "115 MB quoted CSV to a linear fit",
            path,
            lambda: numbers(500_000).write_csv(path, float_precision=6, quote_style="always"),
            "y ~ .",
        )
        compare_reading(
            bench,
            "115 MB text CSV to a linear fit",
            path,
            lambda: words(1_000_000).write_csv(path),
            "y ~ f3 + f5 + f10 + f20 + f50 + f400",
        )

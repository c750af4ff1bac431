"""Results that have a value for each row: diagnostics, predictions, and those written out as CSV.

Each side starts from its finished fit. NumPy gets the design matrix, the weights and the covariance ready made, and
does only the arithmetic; statsmodels and R's `predict` are slower than that.
"""

import io
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from harness import COMMAND, Bench
from scipy import special
from workloads.inference import logistic

import wilks

GROUP = "rows"
SHAPES = {"250 x 4": (250, 4), "1.2M x 14": (1_200_000, 14), "90k x 120": (90_000, 120)}


@dataclass
class Fitted:
    data: dict[str, np.ndarray]
    fit: wilks.Fit
    design: np.ndarray
    estimates: np.ndarray

    def forms(self, design: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", design @ self.fit.vcov, design)

    def predictions(self, design: np.ndarray) -> dict[str, np.ndarray]:
        eta, error = design @ self.estimates, np.sqrt(self.forms(design))
        mean, reach = special.expit(eta), special.ndtri(0.975) * error
        ends = {"conf_low": special.expit(eta - reach), "conf_high": special.expit(eta + reach)}
        return {"fit": mean, "std_error": error * mean * (1 - mean)} | ends


def fitted(bench: Bench, rows: int, width: int) -> Fitted:
    formula, data = logistic(rows, width)
    fit = wilks.glm(formula, data, family="binomial", threads=bench.threads)
    design = np.column_stack([np.ones(rows), *(data[term] for term in fit.terms[1:])])
    return Fitted(data, fit, design, np.array(list(fit.coef.values())))


def leverage(bench: Bench, name: str, case: Fitted) -> None:
    mean = case.fit.fitted()
    weights = mean * (1 - mean)
    bench.compare(name, case.fit.leverage, {"NumPy": lambda: weights * case.forms(case.design)}, group=GROUP)


def cook(bench: Bench, name: str, case: Fitted) -> None:
    def numpy() -> np.ndarray:
        mean = special.expit(case.design @ case.estimates)
        form = case.forms(case.design)
        return ((case.data["y"] - mean) / (1 - mean * (1 - mean) * form)) ** 2 * form / len(case.estimates)

    bench.compare(name, case.fit.cooks_distance, {"NumPy": numpy}, group=GROUP)


def deviance_residuals(bench: Bench, name: str, case: Fitted) -> None:
    def numpy() -> np.ndarray:
        sign = 2 * case.data["y"] - 1
        return sign * np.sqrt(2 * np.log1p(np.exp(-sign * (case.design @ case.estimates))))

    bench.compare(name, lambda: case.fit.residuals("deviance"), {"NumPy": numpy}, group=GROUP)


def means(bench: Bench, name: str, case: Fitted) -> None:
    """Here the peer is what a user would call, which checks its input as wilks does."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression()
    model.classes_, model.intercept_, model.coef_ = np.arange(2), case.estimates[:1], case.estimates[None, 1:]
    columns = np.ascontiguousarray(case.design[:, 1:])
    peers = {"scikit-learn": lambda: model.predict_proba(columns)[:, 1]}
    bench.compare(name, lambda: case.fit.predict(case.data), peers, group=GROUP)


def intervals(bench: Bench, name: str, case: Fitted) -> None:
    peers = {"NumPy": lambda: list(case.predictions(case.design).values())}
    bench.compare(name, lambda: list(case.fit.predict(case.data, interval="confidence").values()), peers, group=GROUP)


def saved(bench: Bench, name: str, case: Fitted) -> None:
    """From a stored fit and a CSV file to a CSV file. wilks is a whole process, and also gives prediction intervals."""
    with tempfile.TemporaryDirectory() as folder:
        fit, source = Path(folder) / "fit.json", Path(folder) / "new.csv"
        case.fit.save(fit)
        pl.DataFrame(case.data).drop("y").write_csv(source, float_precision=6)
        command = [COMMAND, "predict", fit, source, "--threads", str(bench.threads)]

        def first_errors(path: Path) -> np.ndarray:
            with path.open("rb") as text:
                return pl.read_csv(io.BytesIO(b"".join(text.readlines(20_000))))["std_error"].to_numpy()[:5]

        def ours() -> np.ndarray:
            with (Path(folder) / "ours.csv").open("wb") as out:
                subprocess.run(command, check=True, stdout=out)
            return first_errors(Path(out.name))

        def polars() -> np.ndarray:
            frame = pl.read_csv(source)
            design = frame.select(pl.lit(1.0), pl.all()).to_numpy()
            frame.with_columns(**case.predictions(design)).write_csv(Path(folder) / "theirs.csv")
            return first_errors(Path(folder) / "theirs.csv")

        bench.compare(name, ours, {"polars and NumPy": polars}, group=GROUP)


WORKLOADS = {
    "leverage": (leverage, SHAPES),
    "Cook's distance": (cook, ["250 x 4", "1.2M x 14"]),
    "deviance residuals": (deviance_residuals, ["250 x 4", "1.2M x 14"]),
    "predicted means": (means, ["250 x 4", "1.2M x 14"]),
    "predictions with intervals": (intervals, SHAPES),
    "a saved fit's predictions, CSV to CSV": (saved, ["1.2M x 14"]),
}


def run(bench: Bench) -> None:
    for shape, size in SHAPES.items():
        named = {f"{title}, logistic {shape}": work for title, (work, shapes) in WORKLOADS.items() if shape in shapes}
        wanted = {name: work for name, work in named.items() if bench.wants(name)}
        if wanted:
            case = fitted(bench, *size)
            for name, work in wanted.items():
                work(bench, name, case)

"""Prints the correct digits of the command's answers on the reference sets, as in docs/accuracy.md.

The NIST sets are read from the folder named by WILKS_REFERENCE, and left out without it.
"""

import csv
import json
import math
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def run(*arguments: str | Path) -> Any:
    command = [ROOT / "build" / "wilks", *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def digits(pairs: Iterable[tuple[float, float | None]]) -> float:
    """Of the worst pair: relative, or absolute where the true value is 0, and at most 15."""
    errors = [abs(got - want) / (abs(want) or 1) for got, want in pairs if want is not None]
    return -math.log10(max(*errors, 1e-15))


def fits(folder: Path) -> Iterator[tuple[str, float, float]]:
    for case in json.loads((folder / "manifest.json").read_text()):
        options = [part for key in ("family", "link", "weights") if key in case for part in (f"--{key}", case[key])]
        starts = [case[key] for key in ("start1", "start2") if key in case]
        for start in starts or [None]:
            if start:
                options = ["--start", ",".join(map("{}={}".format, case["parameters"], start))]
            fit = run("nls" if start else "glm", case["formula"], folder / case["file"], *options)
            rows = {row["term"]: row for row in fit["coefficients"]}
            ordered = [rows[term] for term in case.get("terms") or case["parameters"]]
            yield (
                case["name"],
                digits(zip([row["estimate"] for row in ordered], case["estimates"], strict=True)),
                digits(zip([row["std_error"] for row in ordered], case["std_errors"], strict=True)),
            )


def tails() -> Iterator[float]:
    with (ROOT / "tests" / "data" / "tails.csv").open() as file:
        for row in csv.DictReader(file):
            law = f"{row['dist']}({row['params'].replace(';', ', ')})"
            yield digits([(run("dist", law, row["function"], row["x"])["values"][0]["value"], float(row["value"]))])


def main() -> None:
    folders = {"Classic GLMs": ROOT / "tests" / "data" / "classic"}
    if reference := os.environ.get("WILKS_REFERENCE"):
        folders |= {f"NIST {kind}": Path(reference) / "nist" / kind for kind in ("linear", "nonlinear")}
    for title, folder in folders.items():
        scores = list(fits(folder))
        for column, what in ((1, "estimates"), (2, "standard errors")):
            worst = sorted((score[column], score[0]) for score in scores)[:3]
            print(f"{title}, {len(scores)} fits, {what}:", ", ".join(f"{d:.1f} ({name})" for d, name in worst))
    print(f"Tails: {min(tails()):.1f}")


if __name__ == "__main__":
    main()

"""From each file format to a linear fit, through Python. The peers only read the file, and count its rows."""

import gzip
import tempfile
from collections.abc import Callable
from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
from harness import Bench
from polars_readstat import scan_readstat

import wilks

Reader = Callable[[Path], object]


def survey(rows: int) -> pl.DataFrame:
    """Measurements, counts and two columns of text."""
    rng = np.random.default_rng([rows, 2])
    columns = {name: rng.normal(50, 10, rows).round(4) for name in ("y", "x1", "x2", "x3", "x4", "x5")}
    columns |= {name: rng.poisson(mean, rows) for name, mean in (("visits", 3), ("age", 45))}
    regions = pl.Series(["north", "south", "east", "west", "islands"]).gather(rng.integers(0, 5, rows))
    trades = pl.Series([f"trade {a}{b}" for a in "abcdef" for b in "uvwxyz"]).gather(rng.integers(0, 36, rows))
    return pl.DataFrame(columns | {"region": regions, "trade": trades})


def write_gzip(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(frame.write_csv().encode(), 6))


def write_zstd(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(pa.compress(frame.write_csv().encode(), "zstd", asbytes=True))


def read_with_polars(path: Path) -> pl.DataFrame:
    return scan_readstat(str(path)).collect()


TEXT: dict[str, Reader] = {"polars": pl.read_csv}
FORMATS: dict[str, tuple[str, int, Callable[[pl.DataFrame, Path], object], dict[str, Reader]]] = {
    "gzip CSV": ("csv.gz", 400_000, write_gzip, TEXT),
    "zstd CSV": ("csv.zst", 400_000, write_zstd, TEXT),
    "xlsx": (
        "xlsx",
        40_000,
        lambda frame, path: frame.write_excel(path),
        {"fastexcel": lambda path: fastexcel.read_excel(path).load_sheet(0).to_arrow()},
    ),
    "Stata": (
        "dta",
        300_000,
        lambda frame, path: frame.to_pandas().to_stata(path, write_index=False, version=118),
        {"polars-readstat": read_with_polars, "pandas": pd.read_stata},
    ),
    "SPSS": (
        "sav",
        200_000,
        lambda frame, path: pyreadstat.write_sav(frame, path, row_compress=True),
        {"polars-readstat": read_with_polars, "pyreadstat": lambda path: pyreadstat.read_sav(path)[0]},
    ),
    "SAS transport": (
        "xpt",
        200_000,
        lambda frame, path: pyreadstat.write_xport(frame, path, file_format_version=5),
        {"polars-readstat": read_with_polars, "pandas": pd.read_sas},
    ),
    "Parquet": (
        "parquet",
        2_000_000,
        pl.DataFrame.write_parquet,
        {"polars": pl.read_parquet, "pyarrow": pq.read_table},
    ),
}


def compare(bench: Bench, name: str, path: Path, readers: dict[str, Reader]) -> None:
    peers = {f"{peer}, reading alone": lambda read=read: len(read(path)) for peer, read in readers.items()}
    options = {"threads": bench.threads, "kernels": bench.kernels}
    bench.compare(name, lambda: wilks.lm("y ~ .", path, **options)["n"], peers, group="files")


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for kind, (ending, rows, write, readers) in FORMATS.items():
            if bench.wants(name := f"{kind} {rows // 1000:,}k x 10 to a linear fit"):
                write(survey(rows), path := Path(folder) / f"data.{ending}")
                compare(bench, name, path, readers)

"""Runs each `run(bench)` in workloads/, and prints the table of ratios."""

import argparse
import importlib
import math
import statistics
from pathlib import Path

from harness import Bench, Result, duration
from threadpoolctl import threadpool_info, threadpool_limits


def row(result: Result) -> str:
    peer = result.fastest
    reads = f"{result.seconds / result.read_seconds:.1f}" if result.read_seconds else ""
    against = f"{peer} | {duration(result.peers[peer])} | {result.ratio:.1f}x" if peer else " | | "
    return f"| {result.name} | {duration(result.seconds)} | {against} | {reads} |"


def summarize(results: list[Result]) -> None:
    print("\n| Workload | wilks | Fastest peer | Its time | Ratio | Reads |\n|---|--:|---|--:|--:|--:|")
    groups = dict.fromkeys(result.group for result in results)
    for group in groups:
        print(f"| **{group[0].upper()}{group[1:]}** | | | | | |")
        print("\n".join(row(result) for result in results if result.group == group))
    print()
    for group in groups:
        ratios = [r.ratio for r in results if r.group == group and not math.isnan(r.ratio)]
        if ratios:
            print(f"{group}: geometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
    cpu = next((line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line), ": unknown")
    blas = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(f"Processor{cpu[cpu.index(':') :]}; the Python peers' OpenBLAS kernels: {', '.join(map(str, blas))}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the workloads' names")
    parser.add_argument("--area", action="append", help="only this file of workloads/, without .py")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--kernels", choices=["baseline", "avx2", "avx512"])
    parser.add_argument("--budget", type=float, default=0.5, help="seconds of repeats for each contender")
    parser.add_argument("--all-peers", action="store_true", help="also time the slow peers")
    parser.add_argument("--no-peers", action="store_true")
    options = vars(parser.parse_args())
    found = sorted(path.stem for path in (Path(__file__).parent / "workloads").glob("*.py"))
    areas = options.pop("area") or dict.fromkeys(["regression", "fits", *found])  # the headline ones first
    bench = Bench(**options)
    for area in areas:
        workloads = importlib.import_module(f"workloads.{area}")
        with threadpool_limits(bench.threads):
            workloads.run(bench)
    summarize(bench.results)


if __name__ == "__main__":
    main()

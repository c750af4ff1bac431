"""Times wilks beside its peers, and checks that their answers are the same."""

import json
import math
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WILKS_BUILD", ROOT / "build"))
COMMAND = str(BUILD / "wilks")
RSCRIPT = os.environ.get("WILKS_RSCRIPT", "")

Contender = Callable[[], Any]


@dataclass
class Timed:
    """What a contender returns when it has timed itself, as one in another process must."""

    seconds: float
    answer: Any


@dataclass
class Result:
    name: str
    group: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)
    read_seconds: float | None = None

    @property
    def fastest(self) -> str | None:
        return min(self.peers, key=self.peers.__getitem__, default=None)

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest] / self.seconds if self.fastest else math.nan


def best_time(contender: Contender, budget: float) -> Timed:
    """The best of up to 200 runs within the budget; of two at least, unless the first takes ten budgets."""
    best, spent = math.inf, 0.0
    for run in range(200):
        start = time.perf_counter()
        answer = contender()
        seconds = time.perf_counter() - start
        if isinstance(answer, Timed):
            return answer
        best, spent = min(best, seconds), spent + seconds
        if spent > (budget if run else 10 * budget):
            break
    return Timed(best, answer)


def difference(ours: Any, theirs: Any) -> float:
    """The largest gap over the entries that the peer gives, relative to the entry or to a typical one."""
    theirs = np.ravel(np.asarray(theirs, dtype=float))
    ours = np.ravel(np.asarray(ours, dtype=float))[: len(theirs)]
    if len(ours) != len(theirs):
        return math.inf
    scale = np.maximum(np.abs(ours), np.median(np.abs(ours)))
    return float(np.max(np.abs(ours - theirs) / np.where(scale > 0, scale, 1)))


@dataclass
class Bench:
    pattern: str = ""
    threads: int = 2
    kernels: str | None = None
    budget: float = 0.5
    all_peers: bool = False  # also those that are never the fastest and take many seconds
    no_peers: bool = False
    results: list[Result] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        """Ask before making a workload's data."""
        return re.search(self.pattern, name, re.IGNORECASE) is not None

    def compare(
        self,
        name: str,
        ours: Contender,
        peers: Mapping[str, Contender],
        *,
        group: str = "other",
        tolerance: float = 1e-4,
        read_seconds: float | None = None,
    ) -> None:
        """Each contender returns numbers, estimates first. A peer that fails or disagrees is listed, not ranked."""
        if not self.wants(name):
            return
        mine = best_time(ours, self.budget)
        result = Result(name, group, mine.seconds, read_seconds=read_seconds)
        for peer, contender in {} if self.no_peers else peers.items():
            try:
                theirs = best_time(contender, self.budget)
            except (subprocess.SubprocessError, OSError, ValueError, MemoryError) as error:
                result.excluded[peer] = f"failed ({type(error).__name__})"
                continue
            gap = difference(mine.answer, theirs.answer)
            if gap <= tolerance:
                result.peers[peer] = theirs.seconds
            else:
                result.excluded[peer] = f"{duration(theirs.seconds)} but differs by {gap:.1g}"
        self.results.append(result)
        times = [f"{peer} {duration(s)}" for peer, s in result.peers.items()]
        times += [f"{peer} {why}" for peer, why in result.excluded.items()]
        print(f"{name}: {duration(mine.seconds)}, {result.ratio:.1f}x ({'; '.join(times)})", flush=True)

    def r(self, columns: Mapping[str, Any], setup: str, timed: str) -> Contender:
        """A peer in R. The columns are the data frame `d`; `timed` is an expression that gives the answer."""

        def run() -> Timed:
            with tempfile.TemporaryDirectory() as folder:
                np.asarray(list(columns.values()), dtype=float).tofile(Path(folder) / "data")
                job = {"names": list(columns), "setup": setup, "timed": timed}
                job |= {"budget": self.budget, "threads": self.threads}
                (Path(folder) / "job.json").write_text(json.dumps(job))
                arguments = [RSCRIPT, str(ROOT / "bench" / "peer.R"), folder]
                output = subprocess.run(arguments, check=True, stdout=subprocess.PIPE, timeout=600).stdout
            return Timed(**json.loads(output))

        return run


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"

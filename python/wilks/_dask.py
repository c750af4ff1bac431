"""Mapping each pass of a fit over the partitions of a Dask DataFrame."""

from __future__ import annotations

import sys
from typing import Any

import dask

from . import _core, partials
from ._data import Layout, Source, chooser
from ._fit import Fit
from ._options import How, inference_names
from ._progress import Progress

_MERGED_AT_ONCE = 32

_delayed: Any = dask.delayed  # type: ignore[attr-defined]
_compute: Any = dask.compute  # type: ignore[attr-defined]


def _needed_columns(request: bytes, frame: Any) -> list[Any]:
    """The library names the columns that it wants when it is first shown a part; an empty one will do."""
    needed: list[Any] = []

    def listen(wanted: list[str] | None) -> Layout:
        is_wanted = chooser(wanted)
        needed[:] = [name for name in frame.columns if is_wanted(str(name))]
        return None, 0, []

    _core.partial_summarize((1, None), request, 0, listen)
    return needed


def _summarize(request: bytes, part: int, partition: Any, names: list[Any], threads: int) -> bytes:
    """`names` are all the frame's columns, so that a message can suggest one that was not loaded."""
    present = set(partition.columns)
    columns = {name: partition[name] if name in present else None for name in names}
    return _core.partial_summarize((threads, None), request, part, Source(columns))


def _on_cluster() -> bool:
    distributed = sys.modules.get("distributed")
    try:
        return distributed is not None and distributed.default_client() is not None
    except ValueError:
        return False


def _one_pass(request: bytes, partitions: list[Any], names: list[Any], threads: int) -> tuple[bytes, ...]:
    """The request and the names are tasks of their own, so that each reaches a worker once."""
    shared, columns = _delayed(request), _delayed(names, traverse=False)
    summarize, merge = _delayed(_summarize, pure=False), _delayed(partials.merge, pure=False)
    tasks = [summarize(shared, part, partition, columns, threads) for part, partition in enumerate(partitions)]
    while len(tasks) > _MERGED_AT_ONCE:
        tasks = [merge(shared, tasks[i : i + _MERGED_AT_ONCE]) for i in range(0, len(tasks), _MERGED_AT_ONCE)]
    found: tuple[bytes, ...] = _compute(*tasks, optimize_graph=False)
    return found


def fit_on_cluster(how: How, command: str, frame: Any, keywords: dict[str, Any]) -> Fit:
    """Later tests and intervals run the command again with their own options."""
    path = keywords.pop("save", None)
    step: bytes | Fit
    step = partials._begin(how, command, keywords, frame.npartitions)
    names = list(frame.columns)
    chosen = frame[_needed_columns(step, frame) or names[:1]]
    if _on_cluster():
        chosen = chosen.persist()  # the workers read and parse once, and spill what does not fit
    partitions = chosen.to_delayed()
    if len(partitions) != frame.npartitions:  # Dask may fuse small files
        step = partials._begin(how, command, keywords, len(partitions))

    progress, passes = Progress(), 0
    while isinstance(step, bytes):
        step = partials._advance(step, _one_pass(step, partitions, names, how[0] or 1))
        passes += 1
        progress("passes over the partitions", passes, 0)

    fitting = {name: value for name, value in keywords.items() if name not in inference_names()}
    step._asked = {name: value for name, value in keywords.items() if name in inference_names() and value}
    step._refit = lambda options: fit_on_cluster(how, command, frame, fitting | options)
    if path is not None:
        step.save(path)
    return step


def _predict_partition(partition: Any, saved: str, names: tuple[str, ...], options: dict[str, Any]) -> Any:
    import pandas

    found = Fit(None, _core.parse(saved), (1, None)).predict(partition, **options)
    if len(names) == 1:
        return pandas.Series(found, index=partition.index, name=names[0])
    return pandas.DataFrame(found, index=partition.index)


def predict(fit: Fit, frame: Any, names: tuple[str, ...], options: dict[str, Any]) -> Any:
    meta = (names[0], "f8") if len(names) == 1 else dict.fromkeys(names, "f8")
    return frame.map_partitions(_predict_partition, _core.dump(fit._how, fit._model), names, options, meta=meta)

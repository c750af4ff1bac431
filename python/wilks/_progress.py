"""The progress line of a long call."""

import sys
import time

_QUIET_SECONDS = 1.0


class Progress:
    """Shows a task on standard error if that is a terminal, and wipes the line when it is dropped."""

    def __init__(self) -> None:
        self._from = time.monotonic() + _QUIET_SECONDS
        self._shown = False

    def __call__(self, task: str, done: int, total: int) -> None:
        if time.monotonic() >= self._from and sys.stderr and sys.stderr.isatty():
            self._shown = True
            amount = f"{100 * done // total}%" if total else f"{done:,}"
            print(f"\r{task}: {amount}\x1b[K", end="", file=sys.stderr, flush=True)

    def __del__(self) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

"""The line that ends a run. Each worker is a process, so they leave their counts in a file that they inherit."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import functools
import json
import os
import sys
import tempfile
from typing import IO, Any

from . import settings


@functools.cache
def begin() -> IO[bytes] | None:
    """Return the file, or None if there is no room for one. The main process must be the first to call this."""
    try:
        if hasattr(os, "memfd_create"):
            counts: IO[bytes] = os.fdopen(os.memfd_create("pinhop"), "r+b")
        else:
            counts = tempfile.TemporaryFile()  # noqa: SIM115
    except OSError:
        return None
    fcntl.fcntl(counts, fcntl.F_SETFL, os.O_APPEND)
    atexit.register(_sum_up, counts, os.getpid())
    return counts


def add(task: str, tally: dict[str, Any]) -> None:
    """Count a wire.Tally. Task is equal for the sessions of one task for one of the play's hosts."""
    if counts := begin():
        with contextlib.suppress(OSError):  # the ledger warns of a full disk
            os.write(counts.fileno(), json.dumps({"task": task, **tally}).encode() + b"\n")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _sum_up(counts: IO[bytes], main_process: int) -> None:
    if os.getpid() != main_process:
        return
    tasks, hosts, logins, refusals = set(), set(), 0, 0
    counts.seek(0)
    for line in counts:
        with contextlib.suppress(ValueError):
            tally = json.loads(line)
            logins, refusals = logins + tally["logins"], refusals + tally["refused"]
            if tally["host"] and tally["task"]:
                tasks.add(tally["task"])
                hosts.add(tally["host"])
    done = f"{_count(len(tasks), 'task')} on {_count(len(hosts), 'host')}"
    with contextlib.suppress(OSError):  # nobody reads it
        sys.stdout.flush()
        print(f"pinhop: run {settings.RUN_NAME}: {done}, {_count(logins, 'login')}, {_count(refusals, 'refusal')}", file=sys.stderr)

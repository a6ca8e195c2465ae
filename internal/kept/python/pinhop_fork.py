"""Forks for a module, so that nothing of one task reaches the next, and sees it to its end."""

import gc
import json
import os
import select
import signal
import time
from typing import Any, Callable, Dict, List, NoReturn, Optional

from pinhop_module import Request, live

TOO_MUCH = "the module printed more than max_output allows, and was killed\nhint: raise max_output in pinhop.yaml"

PROTOCOL: List[int] = []  # the descriptors that no module may have
STDOUT, STDERR, IMPORTED = range(3)


class TooMuch(Exception):
    """Whoever takes a module's output wants no more."""


def supervise(request: Request, library: str, take: Callable[[int, bytes], None], limit: Optional[float]) -> Optional[int]:
    """Run a module, and pass on its three streams. Return its status, minus a signal, or None if it outlasts the limit."""
    pipes = [os.pipe() for _ in range(3)]
    if hasattr(gc, "freeze"):  # a collection in the fork would copy every page
        gc.freeze()
    pid = os.fork()
    if pid == 0:
        os.dup2(pipes[STDOUT][1], 1)
        os.dup2(pipes[STDERR][1], 2)
        for descriptor in [*PROTOCOL, *(pipe[0] for pipe in pipes), pipes[STDOUT][1], pipes[STDERR][1]]:
            os.close(descriptor)
        if request.get("hang_up"):
            os.setpgid(0, 0)
        live(request, library, pipes[IMPORTED][1])
    if hasattr(gc, "unfreeze"):
        gc.unfreeze()
    readers = [reader for reader, _ in pipes]
    for _, writer in pipes:
        os.close(writer)
    waiting, began, ended, status = list(readers), time.monotonic(), 0, 0
    session = PROTOCOL[:1] if request.get("hang_up") else []  # while a module runs, only its end can be read
    try:
        while waiting:
            ready = select.select(waiting + session, [], [], 0 if ended else 0.1)[0]
            if session and session[0] in ready:
                hang_up(pid)
            for reader in ready:
                data = os.read(reader, 1 << 16)
                if data:
                    take(readers.index(reader), data)
                else:
                    waiting.remove(reader)
            if ended and not ready:  # what it left running holds the pipes
                break
            if not ended:
                ended, status = os.waitpid(pid, os.WNOHANG)
            if limit is not None and not ended and time.monotonic() - began > limit:
                return None
    except TooMuch:
        if not ended:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        raise
    finally:
        for reader in readers:
            os.close(reader)
    if not ended:
        status = os.waitpid(pid, 0)[1]
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def hang_up(module: int) -> NoReturn:
    try:
        os.killpg(module, signal.SIGHUP)
    except OSError:  # it has no group yet, and so no children
        os.kill(module, signal.SIGHUP)
    raise SystemExit


def collect(request: Request, library: str, limit: Optional[float]) -> Optional[Dict[str, Any]]:
    """Run a module and return its status and its output, or None if it outlasts the limit."""
    output = [bytearray() for _ in range(3)]

    def take(stream: int, data: bytes) -> None:
        output[stream] += data
        if len(output[stream]) > request["max_output"]:
            raise TooMuch

    try:
        status = supervise(request, library, take, limit)
    except TooMuch:
        return {"status": 1, "stdout": json.dumps({"failed": True, "msg": TOO_MUCH}), "stderr": ""}
    stdout, stderr, imported = (data.decode(errors="replace") for data in output)
    return None if status is None else {"status": status, "stdout": stdout, "stderr": stderr, "imported": imported}

"""Carries the daemon's questions to the person who started the run."""

from __future__ import annotations

import os
import subprocess

from . import settings


def _open_terminal() -> list[int]:
    try:
        return [os.open("/dev/tty", os.O_RDWR)]
    except OSError:
        return []


# Opened on import, in Ansible's main process: newer workers leave the terminal's session.
_terminal = _open_terminal()


def ask(question: str, secret: bool) -> str:
    """Return the answer, or raise OSError if there is nobody to give one."""
    argv = [settings.PROGRAM, "ask", f"--secret={secret}", *(f"--terminal={fd}" for fd in _terminal)]
    done = subprocess.run(argv, input=question.encode(), capture_output=True, pass_fds=_terminal, check=False)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")

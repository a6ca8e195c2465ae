"""Sees a command through its become method: the password goes out when asked for, and input only after."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleError

from .client import READY, Call, Overdue

_MAX_LOGIN = 1 << 20
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Escalation:
    def __init__(self, become: Any, play_context: Any) -> None:
        self._done = False
        self._become = become
        self._play_context = play_context
        self._answered = False
        self._examined: dict[bytes, int] = {}  # how far into each stream

    @property
    def password_was_refused(self) -> bool:
        return self._answered and not self._done

    def lead(self, call: Call, events: Iterator[tuple[bytes, bytes]], output: dict[bytes, bytearray], patience: int) -> None:
        """Take events until the command runs as the other user, or has ended without."""
        try:
            for kind, data in events:
                if kind != READY:
                    output[kind] += data
                    if typed := self._examine(kind, output[kind]):
                        call.send(typed)
                if self._done:
                    break
                if sum(map(len, output.values())) > _MAX_LOGIN:
                    raise AnsibleError("pinhop: the login printed more than 1 MiB")
                call.deadline = time.monotonic() + patience
        except Overdue:
            said = b"".join(output.values()).decode(errors="replace")
            said = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", said)
            raise AnsibleError(f"Timeout ({patience}s) waiting for privilege escalation prompt: {said}") from None
        call.deadline = None

    def _examine(self, stream: bytes, output: bytearray) -> bytes:
        """Cut the prompt and the mark of success out of output so far, and return what to type."""
        become, name = self._become, self._become.name
        start = self._examined.get(stream, 0)
        typed = b""
        for line in bytes(output[start:]).splitlines(keepends=True):
            whole = line.endswith(b"\n")
            # Success comes first: after a password, su and sudo may leave the mark on the prompt's line.
            if whole and become.check_success(line):
                del output[start : start + len(line)]
                self._done = True
                break
            if become.expect_prompt() and become.check_password_prompt(line):
                del output[start : start + len(line)]
                typed = self._password()
            elif become.check_incorrect_password(line):
                raise AnsibleError(f"Incorrect {name} password")
            elif become.check_missing_password(line):
                raise AnsibleError(f"Missing {name} password")
            elif whole:
                start += len(line)
            else:
                break
        self._examined[stream] = start
        return typed

    def _password(self) -> bytes:
        password = self._become.get_option("become_pass", playcontext=self._play_context)
        if self._answered or not password:
            raise AnsibleError(f"{'Incorrect' if password else 'Missing'} {self._become.name} password")
        self._answered = True
        return str(password).encode(errors="surrogateescape") + b"\n"

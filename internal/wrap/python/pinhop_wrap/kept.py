"""Runs a module in the Python that is kept on its host. The protocol is described in internal/kept."""

from __future__ import annotations

import base64
import functools
import hashlib
import json
import os
import re
import secrets
import shlex
import time
from collections.abc import Iterator
from typing import Any

from .client import ERRORS, LENT, OUTPUT, Call, Overdue

_ZIP = re.compile(rb"^ *(?:ZIPDATA = |zip_data=)[\"']+(?=UEsDB)", re.MULTILINE)
# One variable of a task's environment, as Ansible puts it before a command.
_ASSIGNMENT = re.compile(r"""[A-Za-z_]\w*=(?:[\w@%+=:,./-]|'[^']*'|"'")+ +""", re.ASCII)
_MAX_GREETING = 1 << 20

Events = Iterator[tuple[bytes, bytes]]
Outcome = tuple[int, bytes, bytes]


class Unfit(Exception):
    """The module has not started, and must go Ansible's own way."""


@functools.cache
def _program() -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(os.path.dirname(__file__)), "kept.json"), "rb") as file:
        return dict(json.load(file))


class Module:
    """What Ansible would pipe into a new Python: its command line, and the script.

    With hang_up it ends with its session, as it would on the terminal that Ansible gives it without pipelining.
    """

    def __init__(self, command: str, script: bytes, hang_up: bool) -> None:
        self._hang_up = hang_up
        if not (found := _ZIP.search(script)):
            raise Unfit("this Ansible packs its modules in an unknown way")
        end = script.index(found[0][-1:], found.end())
        self._zip = script[found.end() : end]
        self._digest = hashlib.sha256(self._zip).hexdigest()[:32]
        self._around = [script[: found.end()].decode("latin-1"), script[end:].decode("latin-1")]

        self._environment: dict[str, str] = {}
        early = ""
        while assignment := _ASSIGNMENT.match(command):
            command = command[assignment.end() :]
            if assignment[0].startswith(tuple(_program()["read_at_start"])):
                early += assignment[0]
            else:
                name, _, self._environment[name] = shlex.split(assignment[0])[0].partition("=")
        self.start = f"{early}{command} -c {shlex.quote(_program()['first_words'])} pinhop"

    def run(self, call: Call, events: Events, sent: list[str]) -> Outcome | None:
        """Return how the module ended, or None if the Python was stale. Sent has the digests of the zips that it holds."""
        request = {"around": self._around, "digest": self._digest, "environment": self._environment, "hang_up": self._hang_up}
        packed = b"" if self._digest in sent else base64.b64decode(self._zip)
        token = _ask(call, json.dumps(request).encode() + b"\n" + packed)
        printed, said, answered = _listen(events, token)

        streams = {b"0": bytearray(), b"1": said, b"=": bytearray()}
        for piece in bytes(printed).split(token)[1:]:
            streams.get(piece[:1], bytearray()).extend(piece[1:])
        if not answered:  # as if the module's own Python had died
            return call.result["exit_status"] or 1, bytes(streams[b"0"]), bytes(said)
        try:
            answer = dict(json.loads(streams[b"="]))
            if answer.get("stale") and sent:
                call.give_back(0, b"")
                return None
            if "problem" in answer:
                raise Unfit(f"{answer['problem']!r:.300}")
            status = answer["status"] + 0
        except (ValueError, TypeError, KeyError, RecursionError):
            return 1, b"", b"pinhop: the answer of the Python on the host is garbled"
        status = 128 - status if status < 0 else status  # as a shell reports a signal
        call.give_back(status, " ".join({*sent, self._digest}).encode())
        return status, bytes(streams[b"0"]), bytes(said)


def borrow(events: Events) -> list[str] | None:
    """Return the digests of the zips that a kept Python holds, or None if the daemon has had to start the command."""
    for kind, note in events:
        if kind == LENT:
            return note.decode().split() or None
    raise Unfit("ssh's options ask for a terminal")


def install(call: Call, events: Events, patience: int) -> None:
    """Make the kept Python of one that has just started."""
    if call.result:
        raise Unfit(f"Python did not start: exit status {call.result['exit_status']}")
    call.deadline = time.monotonic() + patience
    try:
        _, said, answered = _listen(events, _ask(call, _program()["source"].encode()), _MAX_GREETING)
    except Overdue:
        raise Unfit("Python did not answer") from None
    if not answered:
        raise Unfit(f"Python did not start: {bytes(said[-300:])!r}")
    call.deadline = None


def _ask(call: Call, request: bytes) -> bytes:
    token = secrets.token_hex(16).encode()
    call.send(b"%s %d\n%s" % (token, len(request), request))
    return token


def _listen(events: Events, token: bytes, most: int | None = None) -> tuple[bytearray, bytearray, bool]:
    """Return both streams, and whether they hold a whole answer."""
    output = {OUTPUT: bytearray(), ERRORS: bytearray()}
    for kind, data in events:
        output[kind] += data
        if output[OUTPUT].endswith(token + b" done\n"):
            return output[OUTPUT], output[ERRORS], True
        if most is not None and len(output[kind]) > most:
            break
    return output[OUTPUT], output[ERRORS], False

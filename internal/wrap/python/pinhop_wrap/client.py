"""One request to the daemon. The protocol is described in internal/wire."""

from __future__ import annotations

import atexit
import base64
import contextlib
import functools
import json
import os
import select
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from . import settings, tally, terminal

Message = dict[str, Any]

MESSAGE, INPUT, END, OUTPUT, ERRORS, PARK = b"M", b"I", b".", b"O", b"E", b"P"
READY, LENT = b"ready", b"lent"  # events, never frames
CHUNK = 1 << 16

_MAX_FRAME = 1 << 20
_HEADER = struct.Struct(">cI")
_socket_path = settings.SOCKET


class Overdue(Exception):
    """A call's deadline has passed."""


class Call:
    """A request under way. Reads and writes share one loop, so that neither can stall the other."""

    def __init__(self, request: Message, answer: Callable[[Message], Message], task: str = "") -> None:
        self.result: Message = {}
        self.deadline: float | None = None  # of time.monotonic; past it, events raises Overdue
        self._answer, self._task = answer, task
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self._input: Iterator[bytes] | None = None
        self._socket = _connect()
        self._socket.setblocking(False)
        self._send_message({"request": request})

    def close(self) -> None:
        self._socket.close()

    def send(self, data: bytes) -> None:
        # Not +=, which would hand the buffer to the operators of Ansible's own kind of bytes.
        for start in range(0, len(data), _MAX_FRAME):
            piece = data[start : start + _MAX_FRAME]
            self._outgoing.extend(_HEADER.pack(INPUT, len(piece)))
            self._outgoing.extend(piece)

    def send_all(self, chunks: Iterator[bytes]) -> None:
        """Send the rest of the input, as fast as the host takes it, and then its end."""
        self._input = chunks

    def events(self) -> Iterator[tuple[bytes, bytes]]:
        """Yield READY, or LENT with the last borrower's note, and output until the result has come."""
        while True:
            kind, payload = self._next_frame()
            if kind != MESSAGE:
                yield kind, payload
                continue
            message = json.loads(payload)
            if "result" in message:
                self.result = message["result"]
                return
            if "failure" in message:
                failure = message["failure"]
                # On 2.14, a plain AnsibleError would end a whole loop and hide the results of its items.
                raise (AnsibleConnectionFailure if failure["unreachable"] else AnsibleActionFail)(f"pinhop: {failure['text']}")
            if "warning" in message:
                Display().warning(f"pinhop: {message['warning']}")
            elif "tally" in message:
                tally.add(self._task, message["tally"])
            elif "query" in message:
                self._send_message({"answer": self._meet(message["query"])})
            elif "ready" in message:
                yield READY, b""
            elif "lent" in message:
                yield LENT, base64.b64decode(message["lent"].get("note", ""))

    def give_back(self, status: int, note: bytes) -> None:
        """Say how the command that a lent process ran has ended. Without a note, the process is not kept."""
        self._send_message({"result": {"exit_status": status}})
        self._outgoing += _HEADER.pack(PARK, len(note)) + note
        with contextlib.suppress(AnsibleError):  # the command is done, whatever becomes of the process
            self.finish()

    def finish(self) -> Message:
        """Return the result of a request that has no input or output."""
        for _ in self.events():
            pass
        return self.result

    def _meet(self, query: Message) -> Message:
        try:
            is_prompt = query["topic"] == "prompt"
            answer = {"text": terminal.ask(query["text"], query["secret"])} if is_prompt else self._answer(query)
        except (AnsibleError, OSError) as error:
            answer = {"problem": str(error) or repr(error)}
        return {"id": query["id"], **answer}

    def _send_message(self, message: Message) -> None:
        payload = json.dumps(message).encode()
        self._outgoing += _HEADER.pack(MESSAGE, len(payload)) + payload

    def _next_frame(self) -> tuple[bytes, bytes]:
        while True:
            if len(self._incoming) >= _HEADER.size:
                kind, size = _HEADER.unpack_from(self._incoming)
                if len(self._incoming) >= (end := _HEADER.size + size):
                    payload = bytes(self._incoming[_HEADER.size : end])
                    del self._incoming[:end]
                    return kind, payload
            self._move_bytes()

    def _move_bytes(self) -> None:
        if self._input is not None and len(self._outgoing) < CHUNK:
            if chunk := next(self._input, b""):
                self.send(chunk)
            else:
                self._outgoing += _HEADER.pack(END, 0)
                self._input = None

        poller = select.poll()
        poller.register(self._socket, select.POLLIN | (select.POLLOUT if self._outgoing else 0))
        ready = poller.poll(None if self.deadline is None else max(0, self.deadline - time.monotonic()) * 1000)
        if not ready:
            raise Overdue
        if ready[0][1] & select.POLLOUT:
            try:
                del self._outgoing[: self._socket.send(self._outgoing)]
            except ConnectionError:  # the daemon has had its say, or has died; reading tells which
                self._outgoing.clear()
                self._input = None
        if ready[0][1] & ~select.POLLOUT:
            received = b""
            with contextlib.suppress(ConnectionError):
                received = self._socket.recv(4 * CHUNK)
            if not received:
                raise AnsibleConnectionFailure(
                    "pinhop: lost the daemon in mid-task\n"
                    "hint: the command may or may not have finished; pinhop does not run it again"
                )
            self._incoming += received


@functools.cache
def leave_at_exit() -> None:
    """Have the daemon keep nothing open for the run once it is over. Only the main process may call this."""
    atexit.register(_leave, os.getpid())


def _leave(main_process: int) -> None:
    if os.getpid() == main_process and os.path.exists(_socket_path):
        with contextlib.suppress(AnsibleError, OSError):  # the daemon gives up on the run by itself
            Call({"op": "leave", "run_id": settings.RUN_ID, "part": settings.PART}, lambda _: {}).finish()


def _connect() -> socket.socket:
    """Return a socket on which the daemon has said hello, starting the daemon if there is none."""
    global _socket_path
    trouble: OSError | None = None
    for _ in range(3):
        connection = socket.socket(socket.AF_UNIX)
        try:
            _greet(connection)
        except OSError as error:
            connection.close()
            trouble = error
            _socket_path = _start_daemon()
        else:
            return connection
    raise AnsibleConnectionFailure(f"pinhop: cannot reach the daemon on {_socket_path}: {trouble}")


def _greet(connection: socket.socket) -> None:
    # The folder was private when wrap began, but may have been cleared away and made anew since.
    folder = os.lstat(os.path.dirname(_socket_path))
    if folder.st_uid != os.geteuid() or folder.st_mode & 0o077:
        raise PermissionError("its folder is not private")
    connection.settimeout(30)
    connection.connect(_socket_path)
    with connection.makefile("rb") as stream:  # nothing follows the hello, so none is read ahead
        header = stream.read(_HEADER.size)
        if len(header) < _HEADER.size:
            raise ConnectionError("it is exiting")
        hello = json.loads(stream.read(_HEADER.unpack(header)[1])).get("hello", {})
    if hello.get("protocol") != settings.PROTOCOL:
        raise AnsibleConnectionFailure("pinhop: the daemon is of another version than this run\nhint: start the run again")


def _start_daemon() -> str:
    try:
        done = subprocess.run([settings.PROGRAM, "daemon", "--detach"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise AnsibleConnectionFailure(f"pinhop: cannot start the daemon: {error}") from None
    if done.returncode:
        raise AnsibleConnectionFailure(done.stderr.decode(errors="replace").strip() or "pinhop: cannot start the daemon")
    return os.fsdecode(done.stdout.rstrip(b"\n"))

"""A conversation with pinhop, in lines of JSON. While a request is open, either side of it may ask the other."""

from __future__ import annotations

import json
import os
import socket
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from ansible import errors
from ansible.utils.display import Display

from . import values

Request = dict[str, Any]


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")

    def serve(self, operations: Mapping[str, Callable[[Peer, Request], Any]], prepare: Callable[[Request], None]) -> None:
        self._redirect_display()
        self._send({"pid": os.getpid()})
        folder, environment, umask = os.getcwd(), dict(os.environ), os.umask(0o077)
        for line in self._stream:
            request = json.loads(line)
            try:
                os.umask(umask)  # whatever the last plugin has made of these
                os.chdir(folder)
                if os.environ != environment:
                    os.environ.clear()
                    os.environ.update(environment)
                Display().verbosity = request.get("verbosity", 0)
                prepare(request)
                result = operations[request["op"]](self, request)
                answer = {"value": values.outgoing(result, handles=request.get("kind") == "filter")}
            except (Exception, SystemExit) as error:
                answer = _failure(error)
            self._send(answer)

    def ask(self, topic: str, **details: Any) -> Any:
        self._send({"ask": topic, **values.outgoing(details)})
        answer = json.loads(self._stream.readline())
        if "error" not in answer:
            return answer.get("value")
        if answer["unreachable"]:
            raise errors.AnsibleConnectionFailure(answer["error"])
        raise (errors.AnsibleUndefinedVariable if answer["undefined"] else errors.AnsibleError)(answer["error"])

    def incoming(self, value: Any) -> Any:
        return values.incoming(self.ask, value)

    def _send(self, message: Request) -> None:
        self._stream.write(json.dumps(message).encode() + b"\n")
        self._stream.flush()

    def _redirect_display(self) -> None:
        display = Display()
        display.display = lambda msg, *_, **__: self.ask("say", text=str(msg))
        display.warning = lambda msg, *_, **__: self.ask("warn", text=str(msg))
        display.deprecated = lambda *_, **__: None  # they are for the plugin's author


def _failure(error: BaseException) -> Request:
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or getattr(causes[-1], "orig_exc", None)) and len(causes) < 20:
        causes.append(cause)
    text = str(error) or type(error).__name__
    if not isinstance(error, (errors.AnsibleError, jinja2.TemplateError)):
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__}: {error} ({where.filename}:{where.lineno})"
    return {
        "error": text,
        "undefined": any(isinstance(cause, (errors.AnsibleUndefinedVariable, jinja2.UndefinedError)) for cause in causes),
        "unreachable": isinstance(error, errors.AnsibleConnectionFailure),
    }

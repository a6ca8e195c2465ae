"""The Python that is kept on a host. All of it must run on Python 3.6, with only that one's own library.

A request is a line "TOKEN SIZE" and that many bytes: a line of JSON, and then a zip or nothing. An answer is JSON,
followed by "TOKEN done". The answers {"stale": true} and {"problem": TEXT} mean that the module has not started.

The bridge names a "module" and its "arguments", and its zip has the files that are new here.

wrap sends the script that Ansible has made of a module, as the text "around" the zip in it. The zip comes once, and
goes by its "digest" from then on. The output is passed on as it comes, ahead of the answer: each piece follows TOKEN
and "0" for stdout or "1" for stderr, and the JSON follows TOKEN and "=". With "hang_up", the end of the session
sends the module SIGHUP, as the loss of a terminal would.
"""

import base64
import io
import json
import os
import signal
import sys
from typing import IO, Any, Dict, Tuple
from zipfile import ZipFile

from pinhop_fork import IMPORTED, PROTOCOL, collect, supervise
from pinhop_host import Circumstances
from pinhop_job import start_job
from pinhop_library import Library, import_ahead
from pinhop_module import Request

Answer = Dict[str, Any]


class Server:
    def __init__(self, requests: IO[bytes], answers: IO[bytes], token: bytes) -> None:
        self._requests, self._answers, self._token = requests, answers, token
        self._library, self._circumstances = Library(), Circumstances()
        self._zips: Dict[str, Tuple[ZipFile, bytes]] = {}

    def serve(self) -> None:
        answer: Answer = {"python": sys.executable}
        try:
            while True:
                imported = answer.pop("imported", "").split()
                self._say(json.dumps(answer).encode() + self._token + b" done\n")
                if self._library.is_ours():  # which is first on the path
                    import_ahead(imported)
                header = self._requests.readline().split()
                if not header:
                    return
                self._token, payload = header[0], self._requests.read(int(header[1]))
                if len(payload) < int(header[1]):
                    return
                line, _, packed = payload.partition(b"\n")
                request = json.loads(line.decode())
                answer = self._meet(request, packed)
                if "around" in request:
                    self._say(self._token + b"=")
        finally:
            self._library.remove()

    def _meet(self, request: Request, packed: bytes) -> Answer:
        if self._library.path and self._circumstances.have_changed():  # never before the first module
            return {"stale": True}
        try:
            self._stock(request, packed)
            if "job" in request:
                start_job(request, self._library.path)
                return {}
            if "around" not in request:
                return collect(request, self._library.path, None) or {}
            self._library.check_room()
        except OSError as error:
            return {"problem": str(error)}
        return self._relay(request)

    def _stock(self, request: Request, packed: bytes) -> None:
        archive = ZipFile(io.BytesIO(packed)) if packed else None
        prefix = ""
        if "around" in request:
            if archive:
                self._zips[request["digest"]] = archive, base64.b64encode(packed)
            archive, text = self._zips[request["digest"]]
            request["script"] = text.join(part.encode("latin-1") for part in request["around"])
            prefix = "ansible/"  # the script finds the rest in its own copy of the zip
        self._library.add([(archive, info) for info in archive.infolist() if info.filename.startswith(prefix)] if archive else [])

    def _relay(self, request: Request) -> Answer:
        imported = bytearray()

        def take(stream: int, data: bytes) -> None:
            if stream == IMPORTED:
                imported.extend(data)
            else:
                self._say(self._token + b"%d" % stream + data)

        status = supervise(request, self._library.path, take, None)
        return {"status": status, "imported": imported.decode(errors="replace")}

    def _say(self, data: bytes) -> None:
        self._answers.write(data)
        self._answers.flush()


def main(token: bytes) -> None:
    PROTOCOL.extend([os.dup(0), os.dup(1)])
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.close(nothing)
    for ending in (signal.SIGHUP, signal.SIGTERM):  # so that the library is removed
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    Server(open(PROTOCOL[0], "rb", closefd=False), open(PROTOCOL[1], "wb", closefd=False), token).serve()  # noqa: SIM115

"""What takes the place of the ssh connection plugin's methods."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.plugins.connection import ConnectionBase
from ansible.utils.display import Display

from .client import CHUNK, ERRORS, OUTPUT, READY
from .escalation import Escalation
from .fetching import Draft
from .work import Work


def adopt(connection: Any, work: Work) -> None:
    """Turn Ansible's own ssh connection into pinhop's. Its options stay, and none of its ways to a host."""
    base: type = type(connection)
    if "mitogen" in base.__module__:
        raise AnsibleError("pinhop: the Mitogen strategy makes its own connections\nhint: use the linear or free strategy")
    connection.__class__ = _class_over(base)
    connection.pinhop_work = work


@functools.cache
def _class_over(base: type) -> type:
    return type("Connection", (Methods, base), {})  # Ansible tells a plugin's kind by this name


def _encode(text: str | bytes) -> str:
    return base64.b64encode(text if isinstance(text, bytes) else text.encode(errors="surrogateescape")).decode()


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))


class Methods(ConnectionBase):
    pinhop_work: Work

    def _connect(self) -> Methods:
        return self

    def close(self) -> None:
        """The daemon keeps the connection."""

    def reset(self) -> None:
        self.pinhop_work.ask("reset")

    def get_option(self, option: str, *args: Any, **kwargs: Any) -> Any:
        # Ansible skips become when this equals become_user, so it must be who the command runs as.
        if option == "remote_user" and self.pinhop_work.may_be_container():
            with contextlib.suppress(AnsibleError):  # the command that follows will say it
                if user := self.pinhop_work.ask("resolve").get("container_user"):
                    return user
        return super().get_option(option, *args, **kwargs)

    def set_option(self, option: str, value: Any) -> None:
        super().set_option(option, value)
        if option == "timeout":  # reboot's connect_timeout
            self.pinhop_work.override("ansible_ssh_timeout", value)

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        self._say("EXEC")
        output = {OUTPUT: bytearray(), ERRORS: bytearray()}
        tty = "never" if in_data else "wanted" if sudoable else ""
        with self.pinhop_work.call("run", command=_encode(cmd), tty=tty) as call:
            events = call.events()
            if sudoable and self.become and self.become.success and self.become.success in cmd:
                Escalation(self.become, self._play_context).lead(call, events, output, int(self.get_option("timeout")) + 2)
            elif first := next(events, None):  # the command has started
                output.get(first[0], bytearray()).extend(first[1])
            call.send_all(_chunks(in_data or b""))
            for kind, data in events:
                if kind != READY:
                    output[kind] += data
        return call.result["exit_status"], bytes(output[OUTPUT]), bytes(output[ERRORS])

    def put_file(self, in_path: str, out_path: str) -> None:
        self._say(f"PUT {in_path} TO {out_path}")
        if not os.path.exists(in_path):
            raise AnsibleFileNotFound(f"pinhop: there is no file {in_path} to send")
        with open(in_path, "rb") as source, self.pinhop_work.call("put", path=_encode(out_path)) as call:
            for _ready in call.events():
                call.send_all(iter(lambda: source.read(CHUNK), b""))

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self._say(f"FETCH {in_path} TO {out_path}")
        with Draft(out_path) as draft, self.pinhop_work.call("fetch", path=_encode(in_path)) as call:
            for _, data in call.events():
                draft.write(data)
            draft.mode = call.result["mode"]

    def _say(self, what: str) -> None:
        Display().vvv(f"PINHOP: {what}", host=self.pinhop_work.name)

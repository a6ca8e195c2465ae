"""What takes the place of the ssh connection plugin's methods."""

from __future__ import annotations

import base64
import contextlib
import functools
import hashlib
import os
from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.plugins.connection import ConnectionBase
from ansible.utils.display import Display

from . import kept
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
    pinhop_module: kept.Module | None = None  # what the next command is for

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

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)
        self._pinhop_given = {"keys": task_keys, "variables": var_options, "direct": direct}

    def is_set(self, option: str) -> bool:
        """Tell a value that the user has chosen from the default."""
        given = getattr(self, "_pinhop_given", {})
        _, origin = constants.config.get_config_value_and_origin(
            option, plugin_type="connection", plugin_name=self._load_name, **given
        )
        return bool(origin != "default")

    def set_option(self, option: str, value: Any) -> None:
        super().set_option(option, value)
        if option == "timeout":  # reboot's connect_timeout
            self.pinhop_work.override("ansible_ssh_timeout", value)

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        if self.pinhop_module is not None:
            return self._run_kept(self.pinhop_module, cmd)
        self._say("EXEC")
        output = {OUTPUT: bytearray(), ERRORS: bytearray()}
        tty = "never" if in_data else "wanted" if sudoable else ""
        with self.pinhop_work.call("run", command=_encode(cmd), tty=tty) as call:
            events = call.events()
            if sudoable and self._becomes(cmd):
                Escalation(self.become, self._play_context).lead(call, events, output, self._patience())
            elif first := next(events, None):  # the command has started
                output.get(first[0], bytearray()).extend(first[1])
            call.send_all(_chunks(in_data or b""))
            for kind, data in events:
                if kind != READY:
                    output[kind] += data
        return call.result["exit_status"], bytes(output[OUTPUT]), bytes(output[ERRORS])

    def _run_kept(self, module: kept.Module, cmd: str) -> kept.Outcome:
        self._say("EXEC in the kept Python")
        # Only equal commands share a Python, but for become's random mark. With another password, a wrong one would pass.
        same = [cmd]
        if becomes := self._becomes(cmd):
            same = [cmd.replace(self.become._id, ""), self.become.get_option("become_pass", playcontext=self._play_context)]
        key = hashlib.sha256(ascii(same).encode()).hexdigest()
        while True:
            with self.pinhop_work.call("module", command=_encode(cmd), key=key, tty="never") as call:
                events = call.events()
                if (sent := kept.borrow(events)) is None:
                    if becomes:
                        output = {OUTPUT: bytearray(), ERRORS: bytearray()}
                        escalation = Escalation(self.become, self._play_context)
                        escalation.lead(call, events, output, self._patience())
                        if escalation.password_was_refused:  # Ansible's own way would send it again
                            return call.result["exit_status"], bytes(output[OUTPUT]), bytes(output[ERRORS])
                    kept.install(call, events, self._patience())
                if outcome := module.run(call, events, sent or []):
                    return outcome

    def _becomes(self, cmd: str) -> bool:
        return bool(self.become and self.become.success and self.become.success in cmd)

    def _patience(self) -> int:
        return int(self.get_option("timeout")) + 2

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

"""The connection of an action plugin. pinhop decides where it leads, and has become the user already."""

from __future__ import annotations

import base64
import os
from typing import Any

from ansible.plugins import loader
from ansible.plugins.connection import ConnectionBase

from .peer import Peer


class Connection(ConnectionBase):
    transport = "ssh"
    has_pipelining = True
    _load_name = ansible_name = "ssh"

    def __init__(self, peer: Peer, play_context: Any, variables: dict[str, Any]) -> None:
        shell = loader.shell_loader.get("sh")
        shell.set_options(var_options=variables)
        super().__init__(play_context, None, shell=shell)
        self._peer, self._shell = peer, shell
        self.transport = self._load_name = play_context.connection
        self._options = {"remote_user": play_context.remote_user, "host": play_context.remote_addr, "port": play_context.port}
        self._options["remote_addr"] = play_context.remote_addr

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        return self._options[option]

    def set_option(self, option: str, value: Any) -> None:
        self._options[option] = value

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: Any, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        ran = self._peer.ask("run", line=os.fsdecode(cmd), input=base64.b64encode(in_data or b""))
        return ran["status"], base64.b64decode(ran["stdout"]), base64.b64decode(ran["stderr"])

    def put_file(self, in_path: Any, out_path: Any) -> None:
        self._peer.ask("put", local=os.path.abspath(in_path), remote=out_path)

    def fetch_file(self, in_path: Any, out_path: Any) -> None:
        self._peer.ask("fetch", local=os.path.abspath(out_path), remote=in_path)

    def reset(self) -> None:
        self._peer.ask("reset")

    def close(self) -> None:
        """Do nothing: the connection is shared."""

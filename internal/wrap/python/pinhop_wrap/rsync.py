"""Gives synchronize the route of the host that it copies to or from."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Iterator
from typing import Any

from . import settings
from .work import Work

MODULES = ("synchronize", "ansible.posix.synchronize", "ansible.legacy.synchronize", "ansible.builtin.synchronize")

_TICKET = "PINHOP_WRAP_TICKET"


@contextlib.contextmanager
def through_pinhop(work: Work, written: dict[str, Any], arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the arguments for a synchronize module that is about to run on the controller.

    Written are the task's own; the action plugin has made arguments of them.
    """
    options = arguments.get("rsync_opts") or []
    options = options.split(",") if isinstance(options, str) else [str(option) for option in options]
    far_end = "src" if written.get("mode") == "pull" else "dest"
    path = str(written.get(far_end, ""))
    names_play_host = str(arguments.get(far_end, "")).endswith(f":{path}")
    names_own_server = not names_play_host and ":" in path.partition("/")[0]
    if names_own_server or any("--rsh" in option for option in options):
        yield arguments
        return

    work = work.undelegated()  # delegated to localhost, the far end is still the play's host
    if work.ask("resolve")["connection"] != "ssh":
        if not names_play_host:  # both ends are on the controller
            yield arguments
            return
        work.override("ansible_connection", "ssh")  # rsync would use ssh all the same
    if written.get("dest_port") is not None:
        work.override("ansible_port", written["dest_port"])
        work.override("ansible_ssh_port", written["dest_port"])
    if written.get("private_key"):
        work.override("ansible_ssh_private_key_file", written["private_key"])
    if str(written.get("set_remote_user", True)).lower() in ("false", "no", "off", "0"):
        work.override("ansible_ssh_user", "")

    with work.call("hold") as call:
        os.environ[_TICKET] = call.finish()["ticket"]
        try:
            yield {
                **arguments,
                # Ansible takes a host at 127.0.0.1 for the controller, even one behind a jump.
                far_end: f"pinhop:{path}",
                "rsync_opts": [*options, f"--rsh={shlex.quote(shlex.quote(settings.RSH))}"],
                "_local_rsync_password": None,
                "_substitute_controller": False,
            }
        finally:
            del os.environ[_TICKET]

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
    ends = [str(arguments.get(end, "")) for end in ("src", "dest")]
    own_shell = any("--rsh" in option for option in options)
    if own_shell or any(end.startswith("rsync://") for end in ends) or not any(":" in end for end in ends):
        yield arguments
        return

    work = work.undelegated()  # delegated to localhost, the far end is still the play's host
    if written.get("dest_port") is not None:
        work.override("ansible_port", written["dest_port"])
        work.override("ansible_ssh_port", written["dest_port"])
    if written.get("private_key"):
        work.override("ansible_ssh_private_key_file", written["private_key"])
    if str(written.get("set_remote_user", True)).lower() in ("false", "no", "off", "0"):
        work.override("ansible_ssh_user", "")

    with work.call("hold") as call:
        if not (ticket := call.finish().get("ticket")):  # the play's host is not reached by SSH
            yield arguments
            return
        os.environ[_TICKET] = ticket
        try:
            yield {
                **arguments,
                "rsync_opts": [*options, f"--rsh={shlex.quote(shlex.quote(settings.RSH))}"],
                "_local_rsync_password": None,
                "_substitute_controller": False,
            }
        finally:
            del os.environ[_TICKET]

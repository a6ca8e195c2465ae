"""What `pinhop wrap` left in the environment, and the way back to what the user had there."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible import constants
from ansible.plugins import loader

_given: dict[str, Any] = json.loads(os.environ["PINHOP_WRAP"])

PROTOCOL: int = _given["protocol"]
PROGRAM: str = _given["program"]
SOCKET: str = _given["socket"]
RUN_ID: str = _given["run_id"]
RUN_NAME: str = _given["run_name"]  # in the ledger
PART = os.urandom(8).hex()  # this Ansible and its workers, among all that the run starts
FALLBACK_CONFIG: str = _given.get("fallback_config", "")
VARIABLES: list[str] = _given["variables"]  # those that bear on a route
CONNECTIONS: list[str] = _given["connections"]  # the types that mean pinhop
RSH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "pinhop-rsh")


def _take_back(name: str) -> bool:
    """Give a variable the user's value again, unless a script has changed it since."""
    replaced = _given["replaced"][name]
    if os.environ.get(name) != replaced["ours"]:
        return False
    if replaced["theirs"] is None:
        del os.environ[name]
    else:
        os.environ[name] = replaced["theirs"]
    return True


def restore() -> None:
    """Let Ansible see the user's own settings, from whichever ansible.cfg it has ended up with."""
    _take_back("ANSIBLE_SSH_EXECUTABLE")
    _take_back("ANSIBLE_PARAMIKO_PROXY_COMMAND")
    for plugins, name, setting in (
        (loader.become_loader, "ANSIBLE_BECOME_PLUGINS", "BECOME_PLUGIN_PATH"),
        (loader.callback_loader, "ANSIBLE_CALLBACK_PLUGINS", "DEFAULT_CALLBACK_PLUGIN_PATH"),
    ):
        if _take_back(name):
            plugins.config = constants.config.get_config_value(setting, variables=vars(constants))
            plugins._paths = None
            os.environ[name] = _given["replaced"][name]["ours"]  # for an Ansible that a task starts

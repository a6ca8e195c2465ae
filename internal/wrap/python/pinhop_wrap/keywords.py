"""The connection settings that come from playbook keywords and command-line flags."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible import constants, context

from . import places
from .client import Message
from .layers import SHARED, TASK

_KEYWORD_RANK, _FLAG_RANK = -1, -2

# Each is a variable, Ansible's name for its keyword or flag, and the setting that is its default.
_KEYWORDS = (
    ("ansible_connection", "connection", "DEFAULT_TRANSPORT"),
    ("ansible_user", "remote_user", "DEFAULT_REMOTE_USER"),
    ("ansible_port", "port", "DEFAULT_REMOTE_PORT"),
)
_FLAGS = (
    ("ansible_private_key_file", "private_key_file", "DEFAULT_PRIVATE_KEY_FILE"),
    ("ansible_timeout", "timeout", "DEFAULT_TIMEOUT"),
    ("ansible_ssh_common_args", "ssh_common_args", ""),
    ("ansible_ssh_extra_args", "ssh_extra_args", ""),
    ("ansible_scp_extra_args", "scp_extra_args", ""),
    ("ansible_sftp_extra_args", "sftp_extra_args", ""),
)


def definitions(play: Any, task: Any, password: str | None, render: Callable[[Any], Any]) -> Iterator[Message]:
    """Yield resolver.Var for each. Mere defaults are left to the daemon, which knows their lines."""
    for variable, keyword, default in _KEYWORDS:
        value = render(getattr(task, keyword))
        scope, source = _written(play, task, keyword)
        if value is not None and (source or value != getattr(constants, default, None)):
            source = source or ("command line" if value == context.CLIARGS.get(keyword) else "the playbook")
            yield _definition(variable, value, _KEYWORD_RANK, source, scope)
    for variable, flag, default in _FLAGS:
        value = context.CLIARGS.get(flag)
        if value not in (None, "", getattr(constants, default, None)):
            yield _definition(variable, render(value), _FLAG_RANK, "command line")
    if password:
        yield _definition("ansible_password", password, _FLAG_RANK, "the password prompt")


def _definition(name: str, value: Any, rank: int, source: str, scope: str = SHARED) -> Message:
    return {"name": name, "value": str(value), "rank": rank, "source": source, "scope": scope}


def _written(play: Any, task: Any, keyword: str) -> tuple[str, str | None]:
    """Return the scope and the place of the nearest use of a keyword."""
    holders = []
    holder = task
    while holder is not None:
        holders.append((TASK, holder))
        holder = holder._parent
    for scope, holder in [*holders, (SHARED, task._role), (SHARED, play)]:
        written = getattr(holder, "_ds", None)
        if isinstance(written, Mapping) and keyword in written:
            return scope, places.of_key(written, keyword) or "the playbook"
    return SHARED, None

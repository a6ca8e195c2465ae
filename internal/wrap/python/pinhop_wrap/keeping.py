"""Which modules go to the kept Python, and the way back to Ansible's own for those that cannot."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from . import connection, kept

Method = Callable[..., Any]


def execute_module(original: Method, action: Any, *args: Any, **kwargs: Any) -> Any:
    """Ansible decides on pipelining before it knows the command, so a module that proves unfit is prepared again."""
    made = action._connection
    if isinstance(made, connection.Methods) and _may_keep(action, made):
        action.pinhop_keeping, action.pinhop_piped = True, action._is_pipelining_enabled("new")
        try:
            return original(action, *args, **kwargs)
        except kept.Unfit as reason:
            Display().vvv(f"PINHOP: no kept Python: {reason}", host=made.pinhop_work.name)
        finally:
            action.pinhop_keeping = False
    return original(action, *args, **kwargs)


def is_pipelining_enabled(original: Method, action: Any, module_style: str, wrap_async: bool = False) -> Any:
    keeping = getattr(action, "pinhop_keeping", False)
    return (keeping and module_style == "new" and not wrap_async) or original(action, module_style, wrap_async)


def low_level_execute_command(original: Method, action: Any, cmd: str, *args: Any, **kwargs: Any) -> Any:
    script = kwargs.get("in_data")
    if not getattr(action, "pinhop_keeping", False) or not isinstance(script, bytes) or b"_ansiballz_main" not in script:
        return original(action, cmd, *args, **kwargs)
    made, module = action._connection, kept.Module(cmd, script, hang_up=not action.pinhop_piped)
    # Workers are processes, so what one has learned is kept as a file in the run's own folder.
    about = hashlib.sha256(ascii([made.pinhop_work.name, made.become is None, module.start]).encode()).hexdigest()
    mark = os.path.join(constants.DEFAULT_LOCAL_TMP, f"pinhop-unfit-{about}")
    if os.path.exists(mark):
        raise kept.Unfit("it failed on this host before")
    made.pinhop_module = module
    try:
        return original(action, module.start, *args, **kwargs)
    except kept.Unfit:
        with contextlib.suppress(OSError), open(mark, "w"):
            pass
        raise
    finally:
        made.pinhop_module = None


def _may_keep(action: Any, made: Any) -> bool:
    if constants.DEFAULT_KEEP_REMOTE_FILES or getattr(made._shell, "SHELL_FAMILY", "") != "sh":
        return False
    if made.become is not None:
        # A process of any other user would be in the way of a task that changes or removes that user.
        if action.get_become_option("become_user") not in ("root", action._get_remote_user()):
            return False
        if made.become.name != "sudo":  # most others need a terminal
            return bool(action._is_pipelining_enabled("new"))
    return bool(action._is_pipelining_enabled("new")) or not made.is_set("pipelining")

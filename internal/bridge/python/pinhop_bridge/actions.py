"""Runs an action plugin. The modules that it calls go to pinhop's kept Python."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from ansible import errors
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.plugins import loader

from . import values, variables
from .connection import Connection
from .peer import Peer, Request


def _task(peer: Peer, request: Request) -> Any:
    task = Task(block=Block(play=Play()))
    task._ds = {}
    for keyword, value in peer.incoming(request["task"]).items():
        setattr(task, keyword, value)
    task._resolved_action = request["full_name"]
    if values.trust is None:
        task.resolved_action = request["full_name"]
    task.get_search_path, task.get_path = lambda: list(request["search_path"]), lambda: request["source"]
    if role := request.get("role"):
        task._role = Role()
        task._role._role_name, task._role._role_path = role["name"], role["path"]
    return task


def _current(task: Any) -> Any:
    """Return what tells Ansible, from 2.19 on, which task is running."""
    try:
        return importlib.import_module("ansible._internal._task").TaskContext(task)
    except ImportError:
        return contextlib.nullcontext()


def run(peer: Peer, request: Request) -> Any:
    task, task_vars, context = _task(peer, request), variables.of(peer), PlayContext()
    for name, value in peer.incoming(request["context"]).items():
        setattr(context, name, value)
    templar = variables.templar(peer, request, task_vars)
    task._loader = files = templar._loader
    connection = Connection(peer, context, peer.incoming(request["shell"]))

    def execute_module(module_name: Any = None, module_args: Any = None, *_: Any, wrap_async: Any = False, **more: Any) -> Any:
        name, arguments = module_name or task.action, task.args if module_args is None else module_args
        details: Request = {
            "job": bool(wrap_async),
            "lenient": bool(more.get("ignore_unknown_opts")),
            "check": bool(task.check_mode),
        }
        layers = task.environment if isinstance(task.environment, list) else [task.environment]
        details["environment"] = [f"{key}={value}" for layer in layers if layer for key, value in layer.items()]
        return peer.incoming(peer.ask("module", name=name, arguments=arguments, folder=connection._shell.tmpdir, **details))

    # On the base class, since one action may start another.
    base = importlib.import_module("ansible.plugins.action").ActionBase
    base._execute_module = staticmethod(execute_module)
    action = loader.action_loader.get(
        request["name"],
        task=task,
        connection=connection,
        play_context=context,
        loader=files,
        templar=templar,
        shared_loader_obj=loader,
    )
    try:
        with _current(task):
            return action.run(task_vars=task_vars)
    except errors.AnsibleAction as ending:
        return {"msg": str(ending), "failed": isinstance(ending, errors.AnsibleActionFail), **ending.result}
    finally:
        with contextlib.suppress(errors.AnsibleError):  # it is only litter
            action.cleanup()
        files.cleanup_all_tmp_files()

"""Where pinhop joins Ansible.

A connection plugin alone would not do. It is not told which host a task is delegated to, `connection:
local` never reaches it, and a full name such as ansible.builtin.ssh gets past it. So the hooks sit
where a task is given its connection. Connections that other plugins make for themselves, as the
network ones do, are left alone.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.task_executor import TaskExecutor
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.inventory.manager import InventoryManager
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import connection_loader
from ansible.plugins.strategy import StrategyBase
from ansible.template import Templar
from ansible.utils.display import Display
from ansible.vars.manager import VariableManager

from . import client, connection, fetching, keeping, rsync, rules, settings, tally
from .work import Work

Method = Callable[..., Any]


class _Item:
    """The task and loop item that this worker is on. Each worker is a process, and runs one at a time."""

    delegate_as_written: Any = None
    password: str | None = None
    work: Work | None = None


def install() -> None:
    _around(TaskExecutor, "_execute", _execute)
    _around(TaskExecutor, "_get_connection", _get_connection)
    _around(TaskExecutor, "_set_connection_options", _set_connection_options)
    if hasattr(TaskExecutor, "_calculate_delegate_to"):
        _around(TaskExecutor, "_calculate_delegate_to", _calculate_delegate_to)
    _around(StrategyBase, "_execute_meta", _execute_meta)
    _around(ActionBase, "_execute_module", keeping.execute_module)
    _around(ActionBase, "_is_pipelining_enabled", keeping.is_pipelining_enabled)
    _around(ActionBase, "_low_level_execute_command", keeping.low_level_execute_command)
    _around(ActionBase, "_execute_module", _execute_module)
    _around(ActionBase, "_remote_expand_user", _remote_expand_user)
    _around(TaskQueueManager, "run", _run_play)
    _around(InventoryManager, "add_dynamic_host", _add_dynamic_host)
    _around(VariableManager, "get_vars", _get_vars)
    settings.restore()


def _around(owner: Any, name: str, hook: Method) -> None:
    """Replace a method or a bound method with hook, which gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    setattr(owner, name, hooked)


def _run_play(original: Method, manager: Any, play: Any) -> Any:
    tally.begin()
    client.leave_at_exit()
    rules.before_play(manager._variable_manager, play, (manager.passwords or {}).get("conn_pass"))
    return original(manager, play)


def _add_dynamic_host(original: Method, inventory: Any, host_info: Any, *args: Any, **kwargs: Any) -> Any:
    result = original(inventory, host_info, *args, **kwargs)
    rules.after_add_host(str(host_info["host_name"]))
    return result


def _get_vars(original: Method, manager: Any, play: Any = None, host: Any = None, *args: Any, **kwargs: Any) -> Any:
    with rules.lending(host):
        return original(manager, play, host, *args, **kwargs)


def _execute(original: Method, executor: Any, *args: Any, **kwargs: Any) -> Any:
    # Both are about to be overwritten: the one by its rendering, the other by a host's variables.
    _Item.delegate_as_written = executor._task.delegate_to
    _Item.password = executor._play_context.password
    _Item.work = None
    if _Item.delegate_as_written is not None and getattr(executor._connection, "transport", None) == "local":
        executor._connection = None  # Ansible would keep the last item's, judging by its own reading of the delegate
    return original(executor, *args, **kwargs)


def _work(executor: Any, templar: Any) -> Work:
    if _Item.work is None:
        delegate = executor._task.delegate_to
        if delegate is None and _Item.delegate_as_written == "":
            delegate = ""
        delegate = None if delegate is None else str(delegate)
        _Item.work = Work(executor._host, executor._task, executor._job_vars, templar, _Item.password, delegate)
    return _Item.work


def _calculate_delegate_to(original: Method, executor: Any, *args: Any, **kwargs: Any) -> None:
    """Leave an empty delegate to the guard. Newer Ansibles refuse it even for a task that is skipped."""
    try:
        original(executor, *args, **kwargs)
    except AnsibleError as error:
        if "Empty hostname" not in str(error):
            raise
        executor._task.delegate_to, _Item.delegate_as_written = None, ""


def _get_connection(original: Method, executor: Any, variables: Any, templar: Any, name: str) -> Any:
    work = _work(executor, templar)
    if work.delegate:
        variables = work.delegate_variables(with_become=False)
        name = variables.get("ansible_connection") or executor._task.connection
    if name not in settings.CONNECTIONS:
        return original(executor, variables, templar, name)
    made = original(executor, variables, templar, "ssh")
    connection.adopt(made, work)
    return made


def _set_connection_options(original: Method, executor: Any, variables: Any, templar: Any) -> Any:
    work, made = _work(executor, templar), executor._connection
    rules.before_task(work)
    if work.delegate:
        variables = work.delegate_variables(with_become=made.become is not None)
    if made.become is not None:
        variables = work.without_reported_become(variables)
    if work.delegate is not None or "pinhop_delegate" in vars(made):
        _bind_delegate(made, work, variables)
    return original(executor, variables, templar)


def _bind_delegate(made: Any, work: Work, variables: dict[str, Any]) -> None:
    """Ready a connection, which may have served the loop's last item too, for this item's delegate."""
    first_time = "pinhop_delegate" not in vars(made)
    made.pinhop_delegate = (work, variables)
    if not first_time:
        return

    def update_vars(original: Method, for_action: dict[str, Any]) -> Any:
        work, variables = made.pinhop_delegate
        if work.delegate:  # where the action looks for the delegate's interpreter
            for_action["ansible_delegated_vars"] = {**for_action.get("ansible_delegated_vars", {}), work.delegate: variables}
        return original(for_action)

    def guarded(original: Method, *args: Any, **kwargs: Any) -> Any:
        work = made.pinhop_delegate[0]
        if work.delegate == "" or (work.delegate is not None and made.transport == "local"):
            work.ask("resolve")
        return original(*args, **kwargs)

    _around(made, "update_vars", update_vars)
    if not isinstance(made, connection.Methods):  # pinhop's own meet the guards with every request
        for name in ("exec_command", "put_file", "fetch_file"):
            _around(made, name, guarded)


def _execute_meta(original: Method, strategy: Any, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
    """Meta tasks run in the main process, where reset_connection makes a connection of its own."""
    if task.args.get("_raw_params") != "reset_connection":
        return original(strategy, task, play_context, iterator, target_host)

    def get(get_plugin: Method, name: str, *args: Any, **kwargs: Any) -> Any:
        if name not in settings.CONNECTIONS:
            return get_plugin(name, *args, **kwargs)
        made = get_plugin("ssh", *args, **kwargs)
        variables = strategy._variable_manager.get_vars(play=iterator._play, host=target_host, task=task)
        templar = Templar(loader=strategy._loader)
        engine = getattr(templar, "_engine", templar)
        connection.adopt(made, Work(target_host, task, variables, engine, play_context.password, None))
        made.reset = functools.partial(_reset_or_warn, made.reset)
        return made

    _around(connection_loader, "get", get)
    try:
        return original(strategy, task, play_context, iterator, target_host)
    finally:
        del connection_loader.get


def _reset_or_warn(reset: Method) -> None:
    """An exception in the main process would end the run for every host. The host's next task will fail alone."""
    try:
        reset()
    except AnsibleError as error:
        Display().warning(f"cannot reset the connection: {error}")


def _remote_expand_user(original: Method, action: Any, *args: Any, **kwargs: Any) -> Any:
    """The first path that fetch expands is its source, of which it goes on to make a path on the controller."""
    path = original(action, *args, **kwargs)
    is_fetch = type(action).__module__.endswith(("ansible.plugins.action.fetch", "ansible.builtin.plugins.action.fetch"))
    if is_fetch and isinstance(action._connection, connection.Methods) and _Item.work and "pinhop_source" not in vars(action):
        action.pinhop_source = path
        fetching.confine(action, _Item.work.play_host, path)
    return path


def _execute_module(
    original: Method, action: Any, module_name: Any = None, module_args: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if module_name not in rsync.MODULES or _Item.work is None or action._connection.transport != "local":
        return original(action, module_name, module_args, *args, **kwargs)
    if _Item.work.delegate is not None:
        _Item.work.ask("resolve")  # the action may have made a new connection, which no guard watches
    with rsync.through_pinhop(_Item.work, action._task.args, module_args) as arguments:
        return original(action, module_name, arguments, *args, **kwargs)

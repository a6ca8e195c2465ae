"""Has the daemon hold hosts to the inventory rules. Workers are forked, and so inherit what has passed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.manager import split_host_pattern
from ansible.playbook.block import Block
from ansible.playbook.task import Task
from ansible.template import Templar
from ansible.vars.hostvars import HostVars

from .client import Call, Message
from .foresight import hosts_ahead
from .layers import Layer
from .work import Work, request
from .written import Written


class _Run:
    begun = False
    written: Written | None = None  # None without rules
    cleared: set[str] = set()  # noqa: RUF012


def before_play(manager: Any, play: Any, password: str | None) -> None:
    """Hold a play's hosts to the rules, and before the first play, all that can be foreseen."""

    def hold_all(plays: dict[str, Any]) -> None:
        _hold(manager, list(plays), lambda host: _idle_work(manager, plays[host.name], host, password))

    if not _Run.begun:
        _Run.begun = True
        if rules := _ask(manager, [], lambda _: {}, may_log_in=False):
            _Run.written = Written(manager, rules["renames"] or [])
            HostVars(inventory=manager._inventory, variable_manager=manager, loader=manager._loader)  # which the play would make
            before = manager._loader.get_basedir()
            for folder, plays in hosts_ahead(manager).items():
                manager._loader.set_basedir(folder)
                hold_all(plays)
            manager._loader.set_basedir(before)
    if _Run.written:
        hold_all({host.name: play for host in manager._inventory.get_hosts(play.hosts)})


def after_add_host(name: str) -> None:
    """Its addresses are asked for when a play or a task comes to it: it may not be up yet."""
    if _Run.written:
        _Run.cleared.discard(name)
        _hold(_Run.written.manager, [name], None)


def before_task(work: Work) -> None:
    """Hold a host to the rules that could not be foreseen, or asked."""
    if _Run.written and (name := work.meant_host()) not in _Run.cleared and name in _Run.written.manager._inventory.hosts:
        _hold(_Run.written.manager, [name], lambda _: work)


def lending(host: Any) -> contextlib.AbstractContextManager[None]:
    return _Run.written.lending(host) if _Run.written and host else contextlib.nullcontext()


def _idle_work(manager: Any, play: Any, host: Any, password: str | None) -> Work:
    task = Task(block=Block(play=play))
    templar = Templar(loader=manager._loader)
    variables = manager.get_vars(play=play, host=host, task=task)
    return Work(host, task, variables, getattr(templar, "_engine", templar), password, None)


def _hold(manager: Any, names: list[str], work_for: Callable[[Any], Work] | None) -> None:
    written, inventory = _Run.written, manager._inventory
    if not written or not names:
        return
    layers: dict[str, list[Layer]] = {}

    def answer(query: Message) -> Message:
        topic, text = query["topic"], query["text"]
        if topic == "select":
            return {"names": _select(inventory, text)}
        if topic == "decrypt":
            return {"text": written.decrypt(text)}
        if topic == "variable":
            host = inventory.get_host(text)
            if text not in layers:
                layers[text] = written.layers(host)
            return written.definition(host, layers[text], query["name"])
        assert work_for  # without it, the daemon does not log in
        return work_for(inventory.get_host(text if text in names else names[0])).answer(query)

    unasked = _ask(manager, names, answer, may_log_in=work_for is not None).get("unasked") or ()
    _Run.cleared.update(set(names).difference(unasked))


def _select(inventory: Any, pattern: str) -> list[str]:
    """Return a pattern's hosts whatever --limit says, and without a warning for a group that this inventory lacks."""
    before, constants.HOST_PATTERN_MISMATCH = constants.HOST_PATTERN_MISMATCH, "ignore"
    try:
        return [host.name for host in inventory._evaluate_patterns(split_host_pattern(pattern))]
    finally:
        constants.HOST_PATTERN_MISMATCH = before


def _ask(manager: Any, hosts: list[str], answer: Callable[[Message], Message], *, may_log_in: bool) -> Message:
    details = {"hosts": hosts, "may_log_in": may_log_in, "task": "inventory rules"}
    with contextlib.closing(Call({**request("rules", manager._inventory), **details}, answer)) as call:
        try:
            rules: Message = call.finish().get("rules", {})
        except AnsibleError as error:
            raise AnsibleError(error.message) from None
    return rules

"""The hosts that the playbooks on the command line can be seen to touch, before any of them runs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.playbook import Playbook
from ansible.plugins.loader import lookup_loader
from ansible.template import Templar

from .subject import render


def hosts_ahead(manager: Any) -> dict[str, dict[str, Any]]:
    """Return, for the folder of each play, its hosts and delegates, each with its first play that logs in.

    What cannot be told yet is left out, and so is a playbook that does not load: its turn will come.
    """
    found: dict[str, dict[str, Any]] = {}
    loader, paths = manager._loader, context.CLIARGS.get("args")
    before = loader.get_basedir()
    for path in paths if isinstance(paths, (list, tuple)) else ():
        with contextlib.suppress(Exception):
            book = Playbook.load(path, variable_manager=manager, loader=loader)
            for play in book.get_plays():
                loader.set_basedir(play._included_path or book._basedir)
                hosts = found.setdefault(loader.get_basedir(), {})
                with contextlib.suppress(Exception), _without_lookups():
                    for name in _touched(manager, play):
                        if name not in hosts or hosts[name].connection == "local":
                            hosts[name] = play
    loader.set_basedir(before)
    return found


def _touched(manager: Any, play: Any) -> Iterator[str]:
    inventory, shared = manager._inventory, manager.get_vars(play=play)
    pattern = render(Templar, manager._loader, shared, play.hosts)
    hosts = inventory.get_hosts(pattern, ignore_restrictions=True) if _may_match(inventory, pattern) else []
    yield from (host.name for host in hosts)
    play.only_tags, play.skip_tags = set(context.CLIARGS.get("tags") or ["all"]), set(context.CLIARGS.get("skip_tags") or [])
    for task in _leaves([block.filter_tagged_tasks(shared) for block in play.compile()]):
        for host in hosts if task.delegate_to else ():
            with contextlib.suppress(Exception):
                yield from (name for name in _delegates(manager, play, task, host) if name in inventory.hosts)


def _may_match(inventory: Any, pattern: Any) -> bool:
    """Spare the warning for a group that add_host has yet to fill."""
    terms = [pattern] if isinstance(pattern, str) else list(pattern or ())
    return not all(str(term).isidentifier() and term not in (*inventory.groups, *inventory.hosts, "localhost") for term in terms)


def _leaves(nodes: list[Any]) -> Iterator[Any]:
    for node in nodes:
        if hasattr(node, "rescue"):
            yield from _leaves([*node.block, *node.rescue, *node.always])
        else:
            yield node


def _delegates(manager: Any, play: Any, task: Any, host: Any) -> Iterator[str]:
    loader, bare = manager._loader, task.copy()
    bare.delegate_to = None  # or else Ansible 2.14 would run the loop's lookup
    variables = manager.get_vars(play=play, host=host, task=bare)
    items = [None]
    if task.loop is not None:
        items = render(Templar, loader, variables, task.loop)
        if task.loop_with not in (None, "items", "list") or not isinstance(items, list):
            return
        if task.loop_with == "items":
            items = [item for one in items for item in (one if isinstance(one, list) else [one])]
    for item in items:
        scope = {**variables, getattr(task.loop_control, "loop_var", None) or "item": item}
        if _may_run(task, Templar(loader=loader, variables=scope), scope):
            yield str(render(Templar, loader, scope, task.delegate_to))


def _may_run(task: Any, templar: Any, variables: dict[str, Any]) -> bool:
    try:
        if hasattr(templar, "evaluate_conditional"):
            return all(templar.evaluate_conditional(condition) for condition in task.when)
        return bool(task.evaluate_conditional(templar, variables))
    except AnsibleError:
        return True


@contextlib.contextmanager
def _without_lookups() -> Iterator[None]:
    """A lookup may run a program, or write a password, which must not happen twice or early."""

    def refuse(*_args: Any, **_kwargs: Any) -> None:
        raise AnsibleError("it is too early for lookups")

    lookup_loader.get = refuse
    try:
        yield
    finally:
        del lookup_loader.get

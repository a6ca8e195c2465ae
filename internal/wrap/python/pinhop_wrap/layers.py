"""The steps of Ansible's variable precedence, to tell where a value came from and for whom it was meant.

The values themselves always come from Ansible's own merging.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible import constants
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from . import settings

# The scopes of resolver.Var.
LISTED, LEARNED, SHARED, TASK = "listed", "learned", "shared", "task"


@dataclass
class Layer:
    scope: str
    label: str  # stands in for a file and line
    values: Mapping[str, Any]
    owner: dict[str, str] = field(default_factory=dict)  # lets the daemon find the line


VARS_FILES = Layer(SHARED, "vars_files", {})  # their contents are known only from the merged result


class Layers:
    """Lists layers, weakest first, for the hosts of one task."""

    def __init__(self, manager: Any, play: Any, task: Any) -> None:
        self._manager, self._play, self._task = manager, play, task
        self._inventory = manager._inventory
        self._by_groups: dict[tuple[Any, ...], list[Layer]] = {}
        self._folders = [manager._loader.get_basedir()] if manager.safe_basedir else []
        if constants.PLAYBOOK_VARS_ROOT != "top" and task:
            self._folders = task.get_search_path()

    def of(self, host: Any) -> list[Layer]:
        play, task = self._play, self._task
        roles = list(play.get_roles()) + ([task._role] if task._role else [])
        chain = task.get_dep_chain()
        layers = [Layer(SHARED, f"defaults of the role {role}", role.get_default_vars(chain)) for role in roles]
        layers += self.listed(host)
        layers += [Layer(SHARED, "play vars", play.get_vars()), VARS_FILES]
        layers += [Layer(SHARED, f"vars of the role {role}", role.get_vars(chain, include_params=False)) for role in roles]
        layers.append(Layer(TASK, "task vars", task.get_vars()))
        layers += self.learned(host)
        if task._role:
            layers.append(Layer(SHARED, f"parameters of the role {task._role}", task._role.get_role_params(chain)))
        layers.append(Layer(TASK, "include vars", task.get_include_params()))
        layers.append(Layer(SHARED, "command line (-e)", self._manager.extra_vars))
        return layers

    def learned(self, host: Any) -> list[Layer]:
        return [
            Layer(LEARNED, "include_vars", self._manager._vars_cache.get(host.name, {})),
            Layer(LEARNED, "set_fact", self._manager._nonpersistent_fact_cache.get(host.name, {})),
        ]

    def reported(self, host: Any) -> dict[str, Any]:
        """Return a host's facts, which are no layer."""
        try:
            return dict(self._manager._fact_cache.get(host.name) or {})
        except KeyError:  # how 2.19 and later say that there are none
            return {}

    def listed(self, host: Any) -> list[Layer]:
        named = (group for group in host.get_groups() if group.name != "all")
        groups = tuple(sorted(named, key=lambda group: (group.depth, group.priority, group.name)))
        if groups not in self._by_groups:
            self._by_groups[groups] = list(self._of_groups(groups))
        from_source = host.vars.get("inventory_file") is not None
        own = Layer(LISTED, "inventory" if from_source else "add_host", host.vars, {"of_host": host.name} if from_source else {})
        return [*self._by_groups[groups], own, *self._beside_inventory([host]), *self._beside_play([host])]

    def _of_groups(self, groups: tuple[Any, ...]) -> Iterator[Layer]:
        for entry in constants.VARIABLE_PRECEDENCE:
            members = [self._inventory.groups["all"]] if entry.startswith("all_") else list(groups)
            if entry.endswith("_plugins_inventory"):
                yield from self._beside_inventory(members)
            elif entry.endswith("_plugins_play"):
                yield from self._beside_play(members)
            else:
                for group in members:
                    yield Layer(LISTED, f"inventory, group {group.name}", group.vars, {"of_group": group.name})

    def _beside_inventory(self, members: list[Any]) -> Iterator[Layer]:
        for source in self._inventory._sources:
            yield from self._from_plugins(get_vars_from_inventory_sources, [source], members)

    def _beside_play(self, members: list[Any]) -> Iterator[Layer]:
        for folder in self._folders:
            yield from self._from_plugins(get_vars_from_path, folder, members)

    def _from_plugins(self, load: Any, where: Any, members: list[Any]) -> Iterator[Layer]:
        """Ask the vars plugins about all members at once, and about each only if that can matter."""
        together = load(self._manager._loader, where, members, "task") if members else {}
        if len(members) > 1 and any(name in together for name in settings.VARIABLES):
            for member in members:
                yield from self._from_plugins(load, where, [member])
        elif together:
            yield Layer(LISTED, f"the variable files of {members[-1].name}", together)

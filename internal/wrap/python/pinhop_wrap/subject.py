"""One host's variables within one task, rendered as that host."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils import unsafe_proxy
from ansible.vars.clean import clean_facts

from . import places, settings
from .client import Message
from .layers import LEARNED, LISTED, TASK, VARS_FILES, Layer

# For these, the daemon also needs what the host would have had without the play and the task.
_COMPARED = ("_host", "_connection", "_host_addr", "container_name", "container_tech")


def render(templar_type: Any, loader: Any, variables: Mapping[str, Any], raw: Any) -> Any:
    """Return a rendered value, or None if it is omitted."""
    try:
        value = templar_type(loader=loader, variables=variables).template(raw)
    except Exception as error:
        if type(error).__name__ == "AnsibleValueOmittedError":  # how 2.19 and later say it
            return None
        raise
    return None if isinstance(value, str) and value.startswith("__omit_place_holder__") else value


def inert(value: Any) -> Any:
    """Keep a rendered value from being rendered again, which from 2.19 on it never is."""
    return value if places.TAGGED else unsafe_proxy.wrap_var(value)


def _as_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


class Subject:
    def __init__(
        self,
        merged: dict[str, Any],
        defaults: dict[str, Any],
        layers: list[Layer],
        reported: Mapping[str, Any],
        play_host: str,
        templar: Any,
    ) -> None:
        self._reported = reported
        self.merged = merged
        self.defaults = defaults  # seen by templates, but no definitions
        self._layers = layers
        self._play_host = play_host
        self._templar = templar
        self._rendered: dict[tuple[int, str], Any] = {}

    def value(self, name: str) -> Any:
        """Return the rendered value of a variable, or None. It may raise AnsibleError."""
        rank = self._winner(name)
        return None if rank is None else self._render(rank, name)

    def definitions(self) -> list[Message]:
        """Return resolver.Var for each variable that bears on a route."""
        found = []
        for name in settings.VARIABLES:
            if (winner := self._winner(name)) is None:
                continue
            ranks = [winner]
            if name.endswith(_COMPARED):
                ranks += [rank for scope in (LEARNED, LISTED) if (rank := self._highest(name, winner, scope)) is not None]
            # A winner that is null or omitted leaves the variable unset, whatever lies under it.
            if (first := self._definition(winner, name)) is not None:
                found += [first, *filter(None, (self._definition(rank, name) for rank in ranks[1:]))]
        return found

    def _highest(self, name: str, below: int, scope: str | None = None) -> int | None:
        ranks = (r for r in reversed(range(below)) if name in self._layers[r].values and scope in (None, self._layers[r].scope))
        return next(ranks, None)

    def _winner(self, name: str) -> int | None:
        """Return the rank of the layer whose value Ansible took, passing over facts."""
        if name not in self.merged:
            return None
        taken = self.merged[name]
        for rank in reversed(range(len(self._layers))):
            values = self._layers[rank].values
            if name in values and (values[name] is taken or values[name] == taken):
                return rank
        if name in self._facts and (self._facts[name] == taken or repr(self._facts[name]) == repr(taken)):  # NaN equals nothing
            return self._highest(name, len(self._layers))
        return next(rank for rank, layer in enumerate(self._layers) if layer is VARS_FILES)

    def _values(self, rank: int) -> Mapping[str, Any]:
        return self.merged if self._layers[rank] is VARS_FILES else self._layers[rank].values

    @functools.cached_property
    def _facts(self) -> dict[str, Any]:
        """As they become variables. In ansible_facts, one named ansible_x would hide one named x."""
        return dict(clean_facts(self._reported))

    @functools.cached_property
    def _hidden_by_facts(self) -> dict[str, Any]:
        """A host could choose its route by reporting a fact with the name of a variable that a template reads."""
        names = (name for name in self._facts if self._highest(name, len(self._layers)) is not None)
        return {name: self._values(rank)[name] for name in names if (rank := self._winner(name)) is not None}

    def _render(self, rank: int, name: str) -> Any:
        if (rank, name) not in self._rendered:
            raw = self._values(rank)[name]
            variables = {**self.defaults, **self.merged} if self.defaults else self.merged
            if isinstance(raw, str) and "{" in raw and self._hidden_by_facts:
                variables = {**variables, **self._hidden_by_facts}
            if self._layers[rank].scope == TASK:  # whoever writes a task thinks of the play's host
                variables = {**variables, "inventory_hostname": self._play_host}
            self._rendered[rank, name] = render(type(self._templar), self._templar._loader, variables, raw)
        return self._rendered[rank, name]

    def _definition(self, rank: int, name: str) -> Message | None:
        layer = self._layers[rank]
        # Merging keeps the first key and the last value.
        place = places.of(self.merged[name]) if layer is VARS_FILES else places.of_key(layer.values, name)
        definition = {"name": name, "scope": layer.scope, "rank": rank, "source": place or layer.label}
        if not place:
            definition.update(layer.owner)
        try:
            if (value := self._render(rank, name)) is None:
                return None
            definition["value"] = _as_text(value)
        except AnsibleError as error:
            definition["problem"] = str(error).strip().partition("\n")[0] or "it cannot be rendered"
        return definition

"""A host's variables as the inventory and the command line write them, and what renames add to those."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.utils.vars import combine_vars

from . import places
from .client import Message
from .layers import SHARED, Layer, Layers

try:
    from ansible._internal._datatag._tags import TrustedAsTemplate
except ImportError:  # before 2.19, it is the untrusted text that has a mark
    TrustedAsTemplate = None

_MAGIC = ("inventory_hostname", "inventory_hostname_short", "group_names", "inventory_file", "inventory_dir")


class Written:
    def __init__(self, manager: Any, renames: list[Message]) -> None:
        self.manager, self._renames = manager, renames
        self._vaults: list[Any] = []
        self._extra = Layer(SHARED, "command line (-e)", manager.extra_vars)
        manager._extra_vars = {**self._extra.values, **self._lent([self._extra])}

    def layers(self, host: Any) -> list[Layer]:
        return [*Layers(self.manager, None, None).listed(host), self._extra]

    @contextlib.contextmanager
    def lending(self, host: Any) -> Iterator[None]:
        """Give a host, for a while, each renamed variable that it has only under the old name."""
        own = host.vars
        if self._renames:
            host.vars = {**own, **self._lent(self.layers(host)[:-1])}
        try:
            yield
        finally:
            host.vars = own

    def definition(self, host: Any, layers: list[Layer], name: str) -> Message:
        """Answer the daemon's query for a variable."""
        if name in _MAGIC or name in ("groups", "playbook_dir"):
            magic = {"groups": self.manager._inventory.get_groups_dict(), "playbook_dir": self.manager._loader.get_basedir()}
            magic.update(host.get_vars())
            return {"vars": [{"value": json.dumps(magic[name])}]} if magic.get(name) is not None else {}
        having = [layer for layer in layers if name in layer.values]
        if not having:
            return {}
        place = places.of_key(having[-1].values, name)
        file, _, line = place.rpartition(":") if place else (having[-1].label, "", "0")
        text = json.dumps(self._plain(_strongest(having, name)), default=str)
        return {"vars": [{"value": text, "source": file, **having[-1].owner}], "line": int(line)}

    def decrypt(self, token: str) -> str:
        return str(self._vaults[int(token)])

    def _lent(self, layers: list[Layer]) -> dict[str, Any]:
        lent: dict[str, Any] = {}
        layers = [*layers, Layer(SHARED, "", lent)]
        for rename in self._renames:
            having = [layer for layer in layers if rename["old"] in layer.values]
            if having and not any(rename["new"] in layer.values for layer in layers):
                lent[rename["new"]] = _strongest(having, rename["old"])
        return lent

    def _plain(self, value: Any) -> Any:
        """Return a value for JSON, with Ansible's own marks for vaults and for text that is no template."""
        if type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString"):
            self._vaults.append(value)
            return {"__ansible_vault": str(len(self._vaults) - 1)}
        if isinstance(value, str):
            trusted = TrustedAsTemplate.is_tagged_on(value) if TrustedAsTemplate else not hasattr(value, "__UNSAFE__")
            return value if trusted or "{" not in value else {"__ansible_unsafe": value}
        if isinstance(value, Mapping):
            return {str(key): self._plain(item) for key, item in value.items()}
        return [self._plain(item) for item in value] if isinstance(value, (list, tuple, set)) else value


def _strongest(layers: list[Layer], name: str) -> Any:
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = combine_vars(merged, {name: layer.values[name]})
    return merged[name]

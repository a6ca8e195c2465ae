"""A task's variables, as plugins expect them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from . import values
from .peer import Peer, Request


class Remote(Mapping[str, Any]):
    """Variables that pinhop renders when one is asked for: hostvars, or one host's entry in that."""

    def __init__(self, peer: Peer, *path: str) -> None:
        self._peer, self._path = peer, list(path)

    def __getitem__(self, name: str) -> Any:
        answer = self._peer.ask("variable", path=[*self._path, name]) if isinstance(name, str) else None
        if answer is None:
            raise KeyError(name)
        return values.incoming(answer["value"]) if "value" in answer else Remote(self._peer, *self._path, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._peer.ask("names", path=self._path))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __deepcopy__(self, _: Any) -> Remote:
        return self

    def copy(self) -> dict[str, Any]:
        return dict(self)


def of(peer: Peer) -> dict[str, Any]:
    """Return a real dict, since plugins copy and change it. As in Ansible, its templates are not rendered yet."""
    variables: dict[str, Any] = values.incoming(peer.ask("variables"), raw=True)
    variables.update(hostvars=Remote(peer, "hostvars"), vars=dict(variables))
    if values.trust is None:
        variables["omit"] = "__omit_place_holder__"
    return variables


def templar(request: Request, variables: Any) -> Any:
    loader = DataLoader()
    loader.set_basedir(request["playbook_dir"])
    return Templar(loader=loader, variables=variables)

"""A task's variables and its templar, as plugins expect them."""

from __future__ import annotations

from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib
from ansible.template import Templar

from . import values
from .peer import Peer, Request


class Vault(VaultLib):
    """Has pinhop open a vault, so that no password comes here."""

    def __init__(self, peer: Peer) -> None:
        super().__init__([("pinhop", None)])
        self._peer = peer

    def decrypt(self, vaulttext: Any, *_: Any, **__: Any) -> bytes:
        text: str = self._peer.incoming(self._peer.ask("decrypt", text=vaulttext))
        return bytes(text.encode(errors="surrogateescape"))


def of(peer: Peer) -> dict[str, Any]:
    """Return a real dict, since plugins copy and change it. As in Ansible, its templates are not rendered yet."""
    variables: dict[str, Any] = values.incoming(peer.ask, peer.ask("variables"), raw=True)
    if values.trust is None:
        variables["omit"] = "__omit_place_holder__"
    variables["vars"] = dict(variables)
    return variables


def templar(peer: Peer, request: Request, variables: Any) -> Any:
    loader = DataLoader()
    loader.set_basedir(request["playbook_dir"])
    loader._vault = Vault(peer)
    return Templar(loader=loader, variables=variables)

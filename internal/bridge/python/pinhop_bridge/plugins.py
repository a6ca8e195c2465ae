"""Filters, tests and lookups."""

from __future__ import annotations

import os
from typing import Any

import ansible
from ansible.errors import AnsibleError
from ansible.plugins import loader

from . import values, variables
from .peer import Peer, Request

if values.trust is None:
    from ansible.template.vars import AnsibleJ2Vars


def _loader(request: Request) -> Any:
    return getattr(loader, request["kind"] + "_loader")


def has(peer: Peer, request: Request) -> Any:
    if request["kind"] == "lookup":
        return _loader(request).has_plugin(request["name"])
    environment = variables.templar(peer, request, {})
    try:
        return bool(_evaluate(environment, f"_name is {request['kind']}", _name=request["name"]))
    except (AnsibleError, KeyError):
        return False


def own(_: Peer, request: Request) -> Any:
    """Return the names of the filters or tests that are not Ansible's, though Ansible may have one so named."""
    home = os.path.join(os.path.dirname(ansible.__file__), "")
    return [plugin._load_name for plugin in _loader(request).all() if not str(plugin._original_path).startswith(home)]


def _evaluate(templar: Any, expression: str, **names: Any) -> Any:
    if values.trust is not None:
        return templar.evaluate_expression(values.trust(expression), local_variables=names)
    return templar.environment.compile_expression(expression, undefined_to_none=False)(**names)


def call(peer: Peer, request: Request) -> Any:
    kind, name = request["kind"], request["name"]
    given, named = peer.incoming(request["arguments"]), peer.incoming(request["named"])
    if kind == "lookup":
        templar = variables.templar(peer, request, variables.of(peer))
        if values.trust is None:
            return templar._lookup(name, *given, wantlist=True, **named)
        return _evaluate(templar, "query(_name, *_given, **_named)", _name=name, _given=given, _named=named)

    passed = getattr(_loader(request).get(name).j2_function, "jinja_pass_arg", None)
    seen = variables.of(peer) if passed is not None and passed.name == "context" else {}
    templar = variables.templar(peer, request, seen)
    if values.trust is None:
        context = templar.environment.from_string("").new_context(AnsibleJ2Vars(templar, {}), shared=True)
        apply = templar.environment.call_filter if kind == "filter" else templar.environment.call_test
        return apply(name, given[0], given[1:], named, context=context)
    operator = "|" if kind == "filter" else "is"  # pinhop has checked that the name is no more than one
    return _evaluate(templar, f"_first {operator} {name}(*_rest, **_named)", _first=given[0], _rest=given[1:], _named=named)

"""Values as they cross to and from pinhop. What JSON lacks travels as a map with one special key."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import ansible.template
import jinja2

UNSAFE, PAIRS, TIME = "__ansible_unsafe", "__pinhop_pairs", "__pinhop_time"

# From 2.19 on, text is rendered only if it is marked as trusted. Before, unless it is marked as unsafe.
trust = getattr(ansible.template, "trust_as_template", None)
if trust is None:
    from ansible.utils.unsafe_proxy import wrap_var


def incoming(value: Any, raw: bool = False) -> Any:
    """Return a value from pinhop. Only in one that is raw may Ansible render the templates."""
    if isinstance(value, str):
        if trust is not None:
            return trust(value) if raw else value
        return wrap_var(value) if "{" in value and not raw else value
    if isinstance(value, list):
        return [incoming(item, raw) for item in value]
    if not isinstance(value, dict):
        return value
    if UNSAFE in value:
        return value[UNSAFE] if trust is not None else wrap_var(value[UNSAFE])
    if TIME in value:
        return (datetime.datetime if "T" in value[TIME] else datetime.date).fromisoformat(value[TIME])
    return {tuple(key) if isinstance(key, list) else key: incoming(item, raw) for key, item in value.get(PAIRS, value.items())}


def outgoing(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return bytes(value).decode(errors="replace")
    if isinstance(value, datetime.date):
        return {TIME: value.isoformat()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith(("__ansible_", "__pinhop_")) for key in value):
            return {key: outgoing(item) for key, item in value.items()}
        return {PAIRS: [[outgoing(key), outgoing(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not hasattr(value, "encode"):  # which a vault has, like any text
        return [outgoing(item) for item in value]
    return str(value)

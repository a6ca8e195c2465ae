"""Finds the file and line that Ansible remembers for a value."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:  # before 2.19, YAML's strings carry their own position
    Origin = None

TAGGED = Origin is not None  # whether this Ansible tags its values, as it does from 2.19 on


def shorten(path: str) -> str:
    """Return a path as the user would have given it. Ansible has made them all absolute."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def of_key(mapping: Mapping[str, Any], name: str) -> str | None:
    """Return FILE:LINE for an entry of a mapping, if that is known."""
    key = next((key for key in mapping if key == name), None)
    return of(key) or of(mapping.get(name))


def of(thing: object) -> str | None:
    """Return FILE:LINE for a value, if that is known."""
    if Origin is None:
        path, line, _ = getattr(thing, "ansible_pos", (None, None, None))
    elif origin := Origin.get_tag(thing):
        path, line = origin.path, origin.line_num
    else:
        return None
    return f"{shorten(str(path))}:{line}" if path and line and os.path.isabs(path) else None

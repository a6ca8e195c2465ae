"""Values as they cross to and from pinhop. What JSON lacks travels as a map with one special key."""

from __future__ import annotations

import base64
import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import ansible.template
import jinja2
from ansible.errors import AnsibleUndefinedVariable

UNSAFE = "__ansible_unsafe"
PAIRS, TIME, BYTES, TUPLE, LAZY, KNOWN = (f"__pinhop_{name}" for name in ("pairs", "time", "bytes", "tuple", "lazy", "known"))

# From 2.19 on, text is rendered only if it is marked as trusted. Before, unless it is marked as unsafe.
trust = getattr(ansible.template, "trust_as_template", None)
if trust is None:
    from ansible.utils.unsafe_proxy import wrap_var

Ask = Callable[..., Any]


class Remote(Mapping[str, Any]):
    """Variables that pinhop renders when one is asked for, such as hostvars or one host's entry in that."""

    __UNSAFE__ = True  # or Ansible before 2.19 would go through all of it, to render what is rendered already

    def __init__(self, ask: Ask, handle: int) -> None:
        self._ask, self._handle = ask, handle

    def __getitem__(self, name: str) -> Any:
        try:
            found = self._ask("variable", handle=self._handle, name=name) if isinstance(name, str) else []
        except AnsibleUndefinedVariable as error:
            raise KeyError(f"{name}: {error}") from None
        if not found:
            raise KeyError(name)
        return incoming(self._ask, found[0])

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._ask("defines", handle=self._handle, name=name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._ask("names", handle=self._handle))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __deepcopy__(self, _: Any) -> Remote:
        return self

    def copy(self) -> dict[str, Any]:
        return dict(self)


class Hosts(Remote):
    """The variable hostvars, in which a host that is missing is undefined."""

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, jinja2.StrictUndefined(name=f"hostvars[{key!r}]") if default is None else default)

    def raw_get(self, name: str) -> Any:
        return self.get(name)


class Partial(dict[str, Any]):
    """A real dict that asks for a key that it lacks, as facts must: Ansible's setup may not have run yet."""

    rest: Mapping[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        return self.rest[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.rest

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def incoming(ask: Ask, value: Any, raw: bool = False) -> Any:
    """Return a value from pinhop. Only in one that is raw may Ansible render the templates."""
    if isinstance(value, str):
        if trust is not None:
            return trust(value) if raw else value
        return wrap_var(value) if "{" in value and not raw else value
    if isinstance(value, list):
        return [incoming(ask, item, raw) for item in value]
    if not isinstance(value, dict):
        return value
    if UNSAFE in value or BYTES in value:
        text = value[UNSAFE] if UNSAFE in value else base64.b64decode(value[BYTES]).decode(errors="surrogateescape")
        return text if trust is not None else wrap_var(text)
    if TIME in value:
        return (datetime.datetime if "T" in value[TIME] else datetime.date).fromisoformat(value[TIME])
    if KNOWN in value:
        partial = Partial(incoming(ask, value[KNOWN]))
        partial.rest = Remote(ask, value[LAZY])
        return partial
    if LAZY in value:
        return (Hosts if value.get("hosts") else Remote)(ask, value[LAZY])
    return {tuple(key) if isinstance(key, list) else key: incoming(ask, item, raw) for key, item in value.get(PAIRS, value.items())}


def outgoing(value: Any, handles: bool = False) -> Any:
    """Return a value for pinhop. With handles, what is Remote goes back as it came, unread."""
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, str) and not value.isascii():
        value = value.encode(errors="surrogateescape")
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return bytes(value).decode() if value.isascii() else {BYTES: base64.b64encode(value).decode()}
    if isinstance(value, datetime.date):
        return {TIME: value.isoformat()}
    if handles and isinstance(value, Remote):
        return {LAZY: value._handle}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith(("__ansible_", "__pinhop_")) for key in value):
            return {key: outgoing(item, handles) for key, item in value.items()}
        return {PAIRS: [[outgoing(key), outgoing(item, handles)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not hasattr(value, "encode"):  # which a vault has, like any text
        items = [outgoing(item, handles) for item in value]
        return {TUPLE: items} if isinstance(value, tuple) else items
    return str(value)

"""What a host sends lands within fetch's destination, and whole or not at all."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean


def confine(action: Any, host: str, source: str) -> None:
    """Refuse a source that would lead Ansible's fetch out of dest. The host has a say in it, if only through ~."""
    dest = str(action._task.args["dest"])
    top = folder = action._loader.path_dwim(dest)
    parts = [host, source.lstrip("/")]
    if boolean(action._task.args.get("flat"), strict=False):
        parts = [os.path.basename(source)] if dest.endswith("/") else []
    for part in parts:
        if os.path.isabs(part) or os.path.normpath(part).split("/")[0] == "..":
            raise _traversal(folder, os.path.join(folder, part), "give src as an absolute path, or use flat")
        folder = os.path.normpath(os.path.join(folder, part))
    real_top, real = os.path.realpath(top), os.path.realpath(folder)
    if os.path.commonpath([real_top, real]) != real_top:
        raise _traversal(top, real, "a link within dest leads out of it; remove the link, or name its target as dest")
    # Under become, the action does not ask the connection for the file, but writes it by itself.
    type(action).run.__globals__["open"] = _open


def _traversal(folder: str, path: str, hint: str) -> Any:
    got = os.path.normpath(path)
    return AnsibleActionFail(
        f"pinhop: Detected directory traversal, expected to be contained in {folder!r} but got {got!r}\nhint: {hint}"
    )


def _open(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    return Draft(path) if mode == "wb" else open(path, mode, *args, **kwargs)


class Draft:
    """A file that takes the place of a path when it is closed. After an error, it is gone."""

    def __init__(self, path: str | bytes) -> None:
        self.mode = 0o666  # before the umask, unless there is an old file to take it from
        self._final = os.path.realpath(os.fsdecode(path))
        self._path = os.path.join(os.path.dirname(self._final), f".pinhop-{secrets.token_hex(8)}")
        with self._explained():
            self._file = open(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")  # noqa: SIM115

    def write(self, data: bytes) -> None:
        with self._explained():
            self._file.write(data)

    def close(self) -> None:
        with self._explained():
            self._file.close()
            os.chmod(self._path, os.stat(self._final).st_mode & 0o777 if os.path.exists(self._final) else self.mode & ~_umask())
            os.replace(self._path, self._final)

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._discard()

    def _discard(self) -> None:
        with contextlib.suppress(OSError):
            os.remove(self._path)
        with contextlib.suppress(OSError, AttributeError):  # it may never have been opened
            self._file.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._discard()
            raise AnsibleActionFail(f"pinhop: cannot write {self._final!r} on the controller: {error.strerror}") from None


def _umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask

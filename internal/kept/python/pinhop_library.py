"""The modules and module_utils that a kept Python has been sent."""

import contextlib
import importlib
import os
import shutil
import stat
import sys
import tempfile
from typing import Dict, Iterable, Tuple
from zipfile import ZipFile, ZipInfo

# What every module imports. All but the first are of ansible-core 2.19 and later.
BASICS = (
    "ansible.module_utils.basic",
    "ansible.module_utils._internal._ansiballz._loader",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
)


class Library:
    """A private folder, which is made again if a task removes it."""

    def __init__(self) -> None:
        self.path = ""
        self._owner = -1
        self._files: Dict[str, Tuple[ZipFile, ZipInfo]] = {}

    def is_ours(self) -> bool:
        """Once the folder has been removed, another user of the host could make one of its name."""
        try:
            info = os.lstat(self.path)
        except OSError:
            return False
        return stat.S_ISDIR(info.st_mode) and info.st_uid == self._owner

    def add(self, files: Iterable[Tuple[ZipFile, ZipInfo]]) -> None:
        """Bring the folder up to date, and have the basics imported. A file replaces any other of its name."""
        if not self.is_ours() or not all(os.path.exists(self.path + "/" + name) for name in self._files):
            self._make_again()
        for archive, info in files:
            held = self._files.get(info.filename)
            if held is None or held[1].CRC != info.CRC:
                if held is not None:
                    self._forget(info.filename)
                archive.extract(info, self.path)
                self._files[info.filename] = archive, info
        use_library(self.path)
        import_ahead(name for name in BASICS if name.replace(".", "/") + ".py" in self._files)

    def check_room(self) -> None:
        """A script needs room for a second copy of its zip, where Ansible's own way has only one."""
        disk = os.statvfs(self.path)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < 4 << 20:
            raise OSError("the temporary folder is nearly full")

    def remove(self) -> None:
        if self.is_ours():
            shutil.rmtree(self.path, ignore_errors=True)

    def _make_again(self) -> None:
        self.remove()
        self.path = tempfile.mkdtemp(prefix="pinhop-")
        self._owner = os.lstat(self.path).st_uid
        for archive, info in self._files.values():
            archive.extract(info, self.path)

    def _forget(self, file: str) -> None:
        """Drop what was compiled and imported from a file."""
        shutil.rmtree(os.path.join(self.path, os.path.dirname(file), "__pycache__"), ignore_errors=True)
        if file[: -len(".py")].replace("/__init__", "").replace("/", ".") in sys.modules:
            for name in [name for name in sys.modules if name.split(".")[0] == "ansible"]:
                del sys.modules[name]


def use_library(path: str) -> None:
    """Have Ansible's packages, those imported already too, take their modules from a folder."""
    sys.path[:] = [path] + [entry for entry in sys.path if not os.path.basename(entry).startswith("pinhop-")]
    for name, module in list(sys.modules.items()):
        if name.startswith("ansible") and name.split(".")[0] == "ansible" and hasattr(module, "__path__") and ".six" not in name:
            module.__path__ = ["/".join([path, *name.split(".")])]
    importlib.invalidate_caches()


def import_ahead(names: Iterable[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception, SystemExit):  # the module that needs it will say what is wrong
            importlib.import_module(name)
    sys.stdout.flush()  # or the next fork would print it

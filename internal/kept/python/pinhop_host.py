"""Tells when a Python that was started now would differ from the kept one."""

import contextlib
import os
import site
import sys
from typing import Any, List

# What a login, sudo, the loader, the C library or OpenSSL reads once, at the start.
SYSTEM = """
    /etc/passwd /etc/group /etc/nsswitch.conf /etc/login.defs /etc/environment /etc/default/locale /etc/locale.conf
    /etc/security/limits.conf /etc/security/pam_env.conf /etc/sudoers /etc/profile /etc/bash.bashrc /etc/bashrc /etc/zshenv
    /etc/zsh/zshenv /etc/ssh/sshrc /etc/localtime /etc/resolv.conf /etc/ld.so.cache /etc/ld.so.preload /etc/selinux/config
    /usr/lib/locale /usr/lib/locale/locale-archive /usr/local/etc/sudoers /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf
"""
FOLDERS = "/etc/sudoers.d /etc/security/limits.d /etc/pam.d /etc/profile.d /usr/local/etc/sudoers.d /etc/crypto-policies"
OF_A_HOME = """
    .bashrc .bashrc.d .bash_aliases .bash_login .bash_profile .profile .zshenv .zprofile .cshrc .tcshrc .pam_environment
    .ssh/environment .ssh/rc .python-version .pyenv/version .tool-versions
"""


class Circumstances:
    def __init__(self) -> None:
        self._folder = "."
        with contextlib.suppress(OSError):
            self._folder = os.getcwd()  # the login user's home, under sudo too
        homes = {self._folder, os.path.expanduser("~")}
        packages = [*sys.path, *getattr(site, "getsitepackages", list)(), getattr(site, "USER_SITE", None), sys.executable]
        of_homes = (os.path.join(home, name) for home in homes for name in OF_A_HOME.split())
        self._paths = list(filter(None, {*SYSTEM.split(), *FOLDERS.split(), *packages, *of_homes}))
        self._folders = [*FOLDERS.split(), *(os.path.join(home, ".bashrc.d") for home in homes)]
        self._at_first = self._look()

    def have_changed(self) -> bool:
        return self._look() != self._at_first

    def _look(self) -> List[Any]:
        paths = list(self._paths)
        for folder in self._folders:
            with contextlib.suppress(OSError):
                paths += [folder + "/" + name for name in os.listdir(folder)]
        return [os.uname(), stamp(self._folder)[:2], *map(stamp, paths)]


def stamp(path: str) -> List[int]:
    try:
        info = os.stat(path)
    except OSError:
        return []
    return [info.st_dev, info.st_ino, info.st_ctime_ns, info.st_size]

"""Imports Ansible once, and then forks a worker for each socket that pinhop hands over on descriptor 3.

Ansible's objects are not made for threads, so each conversation that is under way has a process.
"""

from __future__ import annotations

import os
import signal
import socket

from . import actions, finding, plugins
from .peer import Peer

OPERATIONS = {
    "about": finding.about,
    "module": finding.module,
    "group": finding.group,
    "options": finding.options,
    "pack": finding.pack,
    "has": plugins.has,
    "own": plugins.own,
    "call": plugins.call,
    "action": actions.run,
}


def main() -> None:
    finding.start()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    door = socket.socket(fileno=3)
    while descriptors := socket.recv_fds(door, 1, 1)[1]:
        if os.fork() == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                door.close()
                os.set_inheritable(descriptors[0], False)
                Peer(socket.socket(fileno=descriptors[0])).serve(OPERATIONS, finding.prepare)
            finally:
                os._exit(0)
        os.close(descriptors[0])


main()

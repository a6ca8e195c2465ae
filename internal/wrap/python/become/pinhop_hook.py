"""Loads pinhop when ansible-playbook imports its become plugins. It is no way to become anyone."""

import os
import runpy

from ansible.plugins.become import BecomeBase

runpy.run_path(os.path.join(os.path.dirname(__file__), "..", "pinhop_wrap", "boot.py"))


class BecomeModule(BecomeBase):
    name = "pinhop_hook"

    def build_become_command(self, cmd: str, shell: object) -> str:
        raise ValueError("pinhop_hook is not a become method")

"""Loads pinhop when Ansible imports its callback plugins. As a callback, it is never enabled."""

import os
import runpy

from ansible.plugins.callback import CallbackBase

runpy.run_path(os.path.join(os.path.dirname(__file__), "..", "pinhop_wrap", "boot.py"))


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "pinhop_hook"
    CALLBACK_NEEDS_ENABLED = True

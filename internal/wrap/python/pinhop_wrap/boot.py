"""Run by both plugin stubs: imports this package, which is not on sys.path, and installs its hooks."""

import os
import sys


def boot() -> None:
    if "pinhop_wrap" in sys.modules:
        return
    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    try:
        from pinhop_wrap import hooks

        hooks.install()
    except Exception as error:
        # Ansible would turn an exception into a warning, and carry on without pinhop.
        sys.exit(f"pinhop: cannot hook into this Ansible: {error!r}\nhint: wrap supports ansible-core 2.14 to 2.20")
    finally:
        sys.path.pop()


boot()

"""Run by both plugin stubs: imports this package, which is not on sys.path, and installs its hooks.

`wrap --print-env` leaves a copy of this file, which must go on working with every later pinhop.
"""

import json
import os
import subprocess
import sys
from typing import Any


def attach(standing: dict[str, Any]) -> dict[str, Any]:
    """Have pinhop begin a run, to which an Ansible that a task starts belongs too."""
    try:
        done = subprocess.run([standing["program"], "wrap", "--attach"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        sys.exit(f"pinhop: cannot run {standing['program']}: {error.strerror}\nhint: run `pinhop wrap --print-env` again")
    if done.returncode:
        sys.exit(done.stderr.decode(errors="replace").strip() or "pinhop: cannot begin a run")
    settings = {**standing, **json.loads(done.stdout)}
    os.environ["PINHOP_WRAP"] = json.dumps(settings)
    return settings


def boot() -> None:
    if "pinhop_wrap" in sys.modules:
        return
    try:
        settings = json.loads(os.environ["PINHOP_WRAP"])
        folder = settings.get("folder") or attach(settings)["folder"]
    except (KeyError, ValueError, AttributeError, TypeError):
        sys.exit(
            "pinhop: PINHOP_WRAP is missing or damaged\nhint: set every variable exactly as `pinhop wrap --print-env` prints it"
        )
    sys.path.append(folder)
    try:
        from pinhop_wrap import hooks

        hooks.install()
    except Exception as error:
        # Ansible would turn an exception into a warning, and carry on without pinhop.
        sys.exit(f"pinhop: cannot hook into this Ansible: {error!r}\nhint: wrap supports ansible-core 2.14 to 2.20")
    finally:
        sys.path.remove(folder)


boot()

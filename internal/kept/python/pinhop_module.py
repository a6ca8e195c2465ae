"""The life of one module, in a fresh fork."""

import atexit
import contextlib
import gc
import importlib
import io
import json
import os
import random
import runpy
import signal
import sys
import tempfile
import threading
import time
import traceback
import types
from typing import Any, Dict, NoReturn

from pinhop_library import use_library

Request = Dict[str, Any]

# These do something when they are imported, or hold on to the environment that they then find.
NOT_AHEAD = ("__main__", "readline", "curses", "tkinter", "multiprocessing", "antigravity", "this", "distutils", "sysconfig")


def live(request: Request, library: str, imported: int) -> NoReturn:
    """Be the module. It writes the standard modules that it came to need to imported."""
    status, known = 1, set(sys.modules)
    try:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, terminated)
        for name, text in request["environment"].items():
            os.environb[name.encode()] = text.encode(errors="surrogateescape")
        time.tzset()
        random.seed()
        tempfile.tempdir = None
        if "script" in request:
            run_script(request["script"])
        else:
            run_by_name(request, library)
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        if not isinstance(ending.code, (int, type(None))):
            print(ending.code, file=sys.stderr)
    except BaseException as error:
        if "script" in request:
            traceback.print_exc()
        else:
            failure = {"failed": True, "msg": f"Task failed: Module failed: {error}", "exception": traceback.format_exc()}
            print("\n" + json.dumps(failure))
    finally:
        with contextlib.suppress(BaseException):
            wind_up()
            os.write(imported, " ".join(standard(name) for name in set(sys.modules) - known).encode()[:60000])
        os._exit(status & 255)


def run_script(script: bytes) -> None:
    """Do as a Python that reads its program from its input."""
    sys.argv[:] = [""]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = "<stdin>"
    exec(compile(script, "<stdin>", "exec", dont_inherit=True), vars(main))


def run_by_name(request: Request, library: str) -> None:
    use_library(library)
    basic: Any = importlib.import_module("ansible.module_utils.basic")
    basic._ANSIBLE_ARGS, basic._ANSIBLE_PROFILE = request["arguments"].encode(), "legacy"
    # With these two, a module can start itself again under another Python.
    runpy.run_module(request["module"], {"_module_fqn": request["module"], "_modlib_path": library}, "__main__", True)


def wind_up() -> None:
    """Do what shows of Python's own exit, which would spend longer on freeing memory than most modules run."""
    getattr(threading, "_shutdown")()  # noqa: B009  # ends the threads of executors, and waits for the others
    atexit._run_exitfuncs()
    for file in [sys.stdout, sys.stderr, *(made for made in gc.get_objects() if type(made) in BUFFERED)]:
        with contextlib.suppress(OSError, ValueError):  # it is closed
            file.flush()


BUFFERED = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}


def terminated(number: int, _: Any) -> None:
    """End by the signal, once the module has removed its temporary files."""
    atexit._run_exitfuncs()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def standard(name: str) -> str:
    """Return the name of a module if it is Python's own. No other is imported ahead: a task may install or replace it."""
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    own = path.startswith(os.path.dirname(os.__file__) + "/") and "-packages/" not in path
    return name if own and name.split(".")[0] not in NOT_AHEAD else ""

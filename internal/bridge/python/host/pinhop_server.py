"""The Python that is kept on a host. It forks for each module, so that nothing of one task reaches the next.

A request is a line "TOKEN SIZE" and that many bytes: a line of JSON, and then a zip of the files that are new
here. An answer is JSON, followed by "TOKEN done". This must run on Python 3.6, with only its own library.
"""

import atexit
import contextlib
import importlib
import io
import json
import os
import runpy
import select
import shutil
import signal
import site
import stat
import sys
import tempfile
import threading
import time
import traceback
import zipfile
from typing import IO, Any, Callable, Dict, List, NoReturn, Optional

Request = Dict[str, Any]

TOO_MUCH = "the module printed more than max_output allows, and was killed\nhint: raise max_output in pinhop.yaml"
# These do something when they are imported, or hold on to the environment that they then find.
NOT_AHEAD = ("__main__", "readline", "curses", "tkinter", "multiprocessing", "antigravity", "this", "distutils", "sysconfig")


class Library:
    """A private folder with the modules and their module_utils, which is made again if a task removes it."""

    def __init__(self) -> None:
        self.path = ""
        self._owner = -1
        self._zips: List[bytes] = []
        self._names: List[str] = []

    def is_ours(self) -> bool:
        """Once the folder has been removed, another user of the host could make one of its name."""
        try:
            info = os.lstat(self.path)
        except OSError:
            return False
        return stat.S_ISDIR(info.st_mode) and info.st_uid == self._owner

    def add(self, data: bytes) -> None:
        pending = [data] if data else []
        self._zips += pending
        if not self.is_ours() or not all(os.path.exists(os.path.join(self.path, name)) for name in self._names):
            self.remove()
            self.path, self._names, pending = tempfile.mkdtemp(prefix="pinhop-"), [], self._zips
            self._owner = os.lstat(self.path).st_uid
        for packed in pending:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                archive.extractall(self.path)
                self._names += archive.namelist()
        use_library(self.path)

    def remove(self) -> None:
        if self.is_ours():
            shutil.rmtree(self.path, ignore_errors=True)


def use_library(path: str) -> None:
    """Have Ansible's packages, those imported already too, take their modules from a folder."""
    sys.path[:] = [path] + [entry for entry in sys.path if not os.path.basename(entry).startswith("pinhop-")]
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] == "ansible" and hasattr(module, "__path__") and ".six" not in name:
            module.__path__ = [os.path.join(path, *name.split("."))]
    importlib.invalidate_caches()


def terminated(number: int, _: Any) -> None:
    """End by the signal, once the module has removed its temporary files."""
    atexit._run_exitfuncs()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def run_module(request: Request, library: str, imported: Optional[int]) -> NoReturn:
    """Be the module, in a fresh fork. It writes the standard modules that it came to need to imported."""
    status, known = 0, set(sys.modules)
    try:
        signal.signal(signal.SIGTERM, terminated)
        os.environ.update(request["environment"])
        time.tzset()
        tempfile.tempdir = None
        for folder in [*getattr(site, "getsitepackages", list)(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]:
            if os.path.isdir(folder):  # an earlier task may have installed something
                site.addsitedir(folder)
        use_library(library)
        basic: Any = importlib.import_module("ansible.module_utils.basic")
        basic._ANSIBLE_ARGS, basic._ANSIBLE_PROFILE = request["arguments"].encode(), "legacy"
        # With these two, a module can start itself again under another Python.
        runpy.run_module(request["module"], {"_module_fqn": request["module"], "_modlib_path": library}, "__main__", True)
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
    except BaseException as error:
        status = 1
        print(
            "\n" + json.dumps({"failed": True, "msg": f"Task failed: Module failed: {error}", "exception": traceback.format_exc()})
        )
    finally:
        with contextlib.suppress(BaseException):
            for thread in threading.enumerate():
                if not thread.daemon and thread is not threading.current_thread():
                    thread.join()
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
            if imported is not None:
                os.write(imported, " ".join(standard(name) for name in set(sys.modules) - known).encode()[:60000])
        os._exit(status)


def standard(name: str) -> str:
    """Return the name of a module if it is Python's own. No other is imported ahead: a task may install or replace it."""
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    own = path.startswith(os.path.dirname(os.__file__) + "/") and "-packages/" not in path
    return name if own and name.split(".")[0] not in NOT_AHEAD else ""


def supervise(request: Request, library: str, limit: Optional[float]) -> Optional[Dict[str, Any]]:
    """Run a module and return its status and its output, or None if it is not done within the limit."""
    pipes = [os.pipe() for _ in range(3)]
    pid = os.fork()
    if pid == 0:
        os.dup2(pipes[0][1], 1)
        os.dup2(pipes[1][1], 2)
        for descriptor in [*PROTOCOL, *(pipe[0] for pipe in pipes), pipes[0][1], pipes[1][1]]:
            os.close(descriptor)
        run_module(request, library, pipes[2][1])
    output = {reader: bytearray() for reader, _ in pipes}
    for _, writer in pipes:
        os.close(writer)
    waiting, began, ended, status = list(output), time.monotonic(), 0, 0
    try:
        while waiting:
            ready = select.select(waiting, [], [], 0 if ended else 0.1)[0]
            for reader in ready:
                data = os.read(reader, 1 << 16)
                output[reader] += data
                if not data:
                    waiting.remove(reader)
                elif len(output[reader]) > request["max_output"]:
                    if not ended:
                        os.kill(pid, signal.SIGKILL)
                        os.waitpid(pid, 0)
                    return {"status": 1, "stdout": json.dumps({"failed": True, "msg": TOO_MUCH}), "stderr": ""}
            if ended and not ready:  # what it left running holds the pipes
                break
            if not ended:
                ended, status = os.waitpid(pid, os.WNOHANG)
            if limit is not None and not ended and time.monotonic() - began > limit:
                return None
    finally:
        for reader in output:
            os.close(reader)
    if not ended:
        status = os.waitpid(pid, 0)[1]
    stdout, stderr, imported = (data.decode(errors="replace") for data in output.values())
    status = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    return {"status": status, "stdout": stdout, "stderr": stderr, "imported": imported}


def write_job(path: str, content: Dict[str, Any]) -> None:
    with open(os.open(path + ".new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(content, file)
    os.rename(path + ".new", path)


def detach(work: Callable[[], None]) -> None:
    """Do something in a process that outlives this one and its connection."""
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                os.setpgid(0, 0)
                while PROTOCOL:
                    os.close(PROTOCOL.pop())
                os.dup2(1, 2)
                work()
        finally:
            os._exit(0)
    os.waitpid(pid, 0)


def start_job(request: Request, library: str) -> None:
    path = request["job"]
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    write_job(path, {"started": True, "finished": False, "ansible_job_id": os.path.basename(path)})
    own = tempfile.mkdtemp(prefix="pinhop-")
    shutil.copytree(library, os.path.join(own, "pinhop-job"))

    def work() -> None:
        ran = supervise(request, os.path.join(own, "pinhop-job"), request["limit"])
        shutil.rmtree(own, ignore_errors=True)
        write_job(path, {"pinhop_late": True} if ran is None else {"pinhop_output": ran})
        if ran is None:
            os.killpg(0, signal.SIGKILL)

    detach(work)


def import_ahead(names: List[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception):  # the module that needs it will say what is wrong
            importlib.import_module(name)


def serve(requests: IO[bytes], answers: IO[bytes], token: bytes) -> None:
    library = Library()
    answer: Dict[str, Any] = {"python": sys.executable}
    try:
        while True:
            imported = answer.pop("imported", "").split()
            answers.write(json.dumps(answer).encode() + token + b" done\n")
            answers.flush()
            if library.is_ours():  # which is first on the path
                import_ahead(imported)
            header = requests.readline().split()
            if not header:
                return
            token, payload = header[0], requests.read(int(header[1]))
            if len(payload) < int(header[1]):
                return
            line, _, files = payload.partition(b"\n")
            request = json.loads(line.decode())
            try:
                library.add(files)
                import_ahead(["ansible.module_utils.basic"])
                if "job" in request:
                    start_job(request, library.path)
                answer = {} if "job" in request else supervise(request, library.path, None) or {}
            except OSError as error:
                answer = {"problem": str(error)}
    finally:
        library.remove()


PROTOCOL: List[int] = []  # the descriptors that no module may have


def main(token: bytes) -> None:
    PROTOCOL.extend([os.dup(0), os.dup(1)])
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.close(nothing)
    signal.signal(signal.SIGHUP, lambda *_: sys.exit())  # so that the library is removed
    serve(open(PROTOCOL[0], "rb", closefd=False), open(PROTOCOL[1], "wb", closefd=False), token)  # noqa: SIM115

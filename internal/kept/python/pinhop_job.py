"""A module under `async`, which outlives the kept Python and its connection."""

import json
import os
import shutil
import signal
import tempfile
from typing import Any, Callable, Dict

from pinhop_fork import PROTOCOL, collect
from pinhop_module import Request


def write_job(path: str, content: Dict[str, Any]) -> None:
    with open(os.open(path + ".new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(content, file)
    os.rename(path + ".new", path)


def detach(work: Callable[[], None]) -> None:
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
        ran = collect(request, os.path.join(own, "pinhop-job"), request["limit"])
        shutil.rmtree(own, ignore_errors=True)
        write_job(path, {"pinhop_late": True} if ran is None else {"pinhop_output": ran})
        if ran is None:
            os.killpg(0, signal.SIGKILL)

    detach(work)

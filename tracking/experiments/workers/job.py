"""One training run as a job: files go out and files come back, so workers need no shared disk.

Each job trains in a process of its own, whose crash or leak then touches no other run.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from tracking.common.garbage import collect_seldom
from tracking.common.outputs import save

Files = dict[str, bytes]  # by relative path

THREAD_LIMITS = ("NUMBA_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS")
_LAUNCH = "from tracking.experiments.workers.job import _train_here; _train_here()"
# A cluster's workers may serve several comparisons at once, so jobs are stopped by their owner.
_running: dict[subprocess.Popen[bytes], str] = {}
_stopped: set[str] = set()


class KilledError(RuntimeError):
    """The process died without a word, so another try may succeed."""


@dataclass(frozen=True)
class Job:
    inputs: Files  # config.toml, and the scene files that it names
    threads: int
    owner: str  # a name for the comparison that it is part of


def run_job(job: Job) -> Files:
    """The finished run's folder, without its checkpoints."""
    environment = os.environ | dict.fromkeys(THREAD_LIMITS, str(job.threads))
    # The user's own reward or network is found wherever this process would find it.
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(it).resolve()) for it in [*sys.path, "."])
    with tempfile.TemporaryDirectory(prefix="tracking-drone-") as name:
        scratch = Path(name)
        unpack(job.inputs, scratch)
        with subprocess.Popen(
            [sys.executable, "-c", _LAUNCH], stdin=subprocess.PIPE, cwd=scratch, env=environment
        ) as process:
            _running[process] = job.owner
            if job.owner in _stopped:
                process.kill()
            status = process.wait()
            del _running[process]
        if (scratch / "error").exists():
            raise RuntimeError((scratch / "error").read_text("utf-8"))
        if status:
            raise KilledError(f"its process was killed (status {status}). Is memory short?")
        shutil.rmtree(scratch / "run" / "checkpoints")
        files = filter(Path.is_file, (scratch / "run").rglob("[!.]*"))
        return {file.relative_to(scratch / "run").as_posix(): file.read_bytes() for file in files}


def unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        save(folder / name, content)


def stop_jobs(owner: str) -> None:
    """Kill the owner's jobs that this process has started, and any that it starts later."""
    _stopped.add(owner)
    for process, its_owner in list(_running.items()):
        if its_owner == owner:
            process.kill()


def _train_here() -> None:
    collect_seldom()
    scratch = Path.cwd()  # The user's own code may move to another folder.

    def die_with_parent(pipe: int) -> None:
        os.read(pipe, 1)  # Nothing is ever written, so this returns when the parent is gone.
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A read pending on stdin stalls Windows' imports.
    threading.Thread(target=die_with_parent, args=(pipe,), daemon=True).start()
    try:
        from tracking.training import train

        train("config.toml", out=scratch / "run", progress=False)
    except (Exception, KeyboardInterrupt) as error:
        (scratch / "error").write_text(f"{type(error).__name__}: {error}", "utf-8")

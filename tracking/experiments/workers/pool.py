"""Where jobs run: on this machine's cores or on a Dask cluster, behind one `Executor`."""

import contextlib
import logging
import os
from collections.abc import Hashable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from tracking.experiments.workers.job import Files, Job, KilledError, run_job, stop_jobs
from unreal_blocks.inputs import InputError

ATTEMPTS = 3
CONNECT_SECONDS = 10

Name = TypeVar("Name", bound=Hashable)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def open_executor(scheduler: str | None, workers: int, owner: str) -> Iterator[Executor]:
    """When it closes, all of the owner's jobs that are still running are stopped."""
    if scheduler is None:
        pool = ThreadPoolExecutor(workers)  # Each thread waits for a process.
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_jobs(owner)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "scheduler: it needs Dask. Install this package's `cluster` extra."
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"scheduler: no Dask scheduler answers at {scheduler}. Start one, and give the address "
            "that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning(f"{scheduler} has no workers yet. Waiting for one.")
        try:
            yield client.get_executor(pure=False)
        finally:  # Dask only forgets a cancelled task; it would let the training run on.
            with contextlib.suppress(OSError, TimeoutError):
                client.run(stop_jobs, owner, on_error="ignore")


def finished(executor: Executor, jobs: Mapping[Name, Job]) -> Iterator[tuple[Name, Future[Files]]]:
    """Each job as it ends, well or not.

    A job whose process is killed is tried again here; one whose Dask worker is, by the scheduler.
    """
    pending = {executor.submit(run_job, job): (name, 1) for name, job in jobs.items()}
    while pending:
        for future in wait(pending, 1, FIRST_COMPLETED).done:  # Windows interrupts no endless wait.
            name, attempt = pending.pop(future)
            error = None if future.cancelled() else future.exception()
            if isinstance(error, KilledError) and attempt < ATTEMPTS:
                logging.getLogger(__name__).warning(f"{name}: {error} Trying again.")
                pending[executor.submit(run_job, jobs[name])] = name, attempt + 1
            else:
                yield name, future

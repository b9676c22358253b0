"""Running labelling jobs side by side: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from queue import SimpleQueue

import psutil

from densegt_ros.jobs.many import Job, Outcome, run_job
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.progress import console, track

# Room for a network's first conversion, and for a 3D map.
WORKER_BYTES = 2.5e9


def run_locally(jobs: list[Job], most_workers: int | None = None) -> Iterator[tuple[Job, Outcome]]:
    """Each job with its outcome, as they finish."""
    cores = len(os.sched_getaffinity(0))
    if not most_workers:
        fit_in_memory = int(psutil.virtual_memory().available / WORKER_BYTES)
        most_workers = min(cores, fit_in_memory)
    count = min(len(jobs), most_workers)
    if count <= 1:
        yield from ((job, run_job(job)) for job in jobs)
        return
    # A pool for each process, because a crash breaks the whole of a pool.
    idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
    for _ in range(count):
        idle.put(new_worker())

    def run(job: Job) -> tuple[Job, Outcome]:
        worker = idle.get()
        threads = job.settings.threads or max(cores // count, 1)
        shared = replace(job, settings=job.settings.model_copy(update={"threads": threads}))
        try:
            return job, worker.submit(run_job, shared).result()
        except BrokenProcessPool:
            worker = new_worker()
            return job, f"{job.source}: its process was killed, perhaps for want of memory; run the command again"
        finally:
            idle.put(worker)

    waiters = ThreadPoolExecutor(count)
    try:
        futures = [waiters.submit(run, job) for job in jobs]
        for done in track(as_completed(futures), "Recordings", len(jobs)):
            yield done.result()
    finally:
        waiters.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().shutdown()


def new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    """A worker that outlived a killed command would keep its run folder locked."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    console.quiet = True
    threading.Thread(target=end_with_parent, daemon=True).start()


def run_on_cluster(jobs: list[Job], address: str) -> Iterator[tuple[Job, Outcome]]:
    """The job of a worker that dies goes to another, which finds its finished frames."""
    try:
        import distributed
    except ImportError as error:
        raise DensegtError("--scheduler needs Dask; install it with `pip install 'densegt_ros[cluster]'`") from error
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DensegtError(f"{address}: no Dask scheduler answers there ({error}); check the address") from error
    with client:
        if not client.nthreads():
            console.print("The scheduler has no workers yet. Waiting for some.")
        futures = {client.submit(run_job, job.with_absolute_paths(), pure=False): job for job in jobs}
        for future in track(distributed.as_completed(futures, loop=client.loop), "Recordings", len(jobs)):
            job = futures[future]
            if future.status == "finished":
                yield job, future.result()
            else:
                yield job, f"{job.source}: {future.exception()}"

"""Runs jobs in processes of their own, so that the cores are shared and a crash costs one recording."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection, wait

from threadpoolctl import threadpool_limits

from polypmeter.batch.job import Job, Outcome
from polypmeter.threads import cores, limit_threads

DIED = "the process that analysed it kept dying; it may have run out of memory"


class _Worker:
    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
        self._process.start()
        theirs.close()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def in_processes(jobs: Sequence[Job], workers: int) -> Generator[tuple[Job, Outcome]]:
    """In the order in which they end. A job whose process dies gets a second try."""
    count = max(1, min(workers, cores(), len(jobs)))
    waiting = deque((job, False) for job in jobs)
    idle: list[_Worker] = []
    busy: dict[object, tuple[_Worker, Job, bool]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker = idle.pop() if idle else _Worker(cores() // count)
                busy[worker.pipe] = worker, *waiting.popleft()
                try:
                    worker.pipe.send(busy[worker.pipe][1])
                except OSError:
                    continue  # It has died, which the wait finds out.
            for pipe in wait([worker.pipe for worker, _, _ in busy.values()]):
                worker, job, is_retry = busy.pop(pipe)
                try:
                    outcome = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, OSError):
                    worker.stop()
                    if not is_retry:
                        waiting.append((job, True))
                        continue
                    outcome = job.failed(DIED)
                yield job, outcome
    finally:
        for worker in (*idle, *(worker for worker, _, _ in busy.values())):
            worker.stop()


def share_cores(threads: int) -> None:
    limit_threads(threads)
    threadpool_limits(1)


def _serve(pipe: Connection, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    share_cores(threads)
    try:
        while True:
            pipe.send(pipe.recv().run())
    except (EOFError, OSError):
        return


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

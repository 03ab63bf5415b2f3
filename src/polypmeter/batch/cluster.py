"""Runs jobs on a Dask cluster, a recording a task. The workers read and write the files themselves."""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence

from distributed import Client, KilledWorker, as_completed, get_worker
from distributed.comm import get_address_host

from polypmeter import __version__
from polypmeter.batch.job import Job, Outcome
from polypmeter.batch.workers import DIED, share_cores
from polypmeter.errors import UsageError
from polypmeter.store.manifest import MANIFEST_FILE
from polypmeter.threads import cores

_CONNECT_S = 10


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--scheduler: no Dask scheduler answers at {address} ({error})") from None


def on_cluster(jobs: Sequence[Job], client: Client) -> Generator[tuple[Job, Outcome]]:
    """Dask gives the task of a worker that dies to another."""
    slots: Counter[str] = Counter()
    for address, threads in client.nthreads().items():
        slots[get_address_host(address)] += threads
    futures = {client.submit(_analyse, job, dict(slots), __version__, pure=False): job for job in jobs}
    for future in as_completed(list(futures), loop=client.loop):
        job = futures.pop(future)
        try:
            outcome = future.result()
        except Exception as error:
            outcome = job.failed(DIED if isinstance(error, KilledWorker) else f"on the cluster, {job.cause(error)}")
        yield job, outcome


def _analyse(job: Job, slots: Mapping[str, int], release: str) -> Outcome:
    """`slots` says how many tasks each machine runs at once."""
    if release != __version__:
        return job.failed(f"its worker has polypmeter {__version__}; install {release} on every worker")
    if not (job.out / MANIFEST_FILE).exists():
        return job.failed("its worker does not see the output folder; all must have it at the same path")
    worker = get_worker()
    share_cores(max(1, cores() // slots.get(get_address_host(worker.address), worker.state.nthreads)))
    return job.run()

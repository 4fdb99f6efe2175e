"""Where joblib's work runs: on this machine's cores, or on a Dask or Ray cluster."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from joblib import Parallel, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend

from edgeids.errors import InputError
from edgeids.text import counted

TIMEOUT_S = 15
JOBS_A_CORE = 32  # in one batch


def _dask(address: str, stack: ExitStack) -> None:
    from distributed import Client

    stack.enter_context(Client(address.replace("dask://", "tcp://"), timeout=TIMEOUT_S))


def _ray(address: str, stack: ExitStack) -> None:
    import ray
    from ray.util.joblib import register_ray

    ray.init("auto" if address == "ray" else address, logging_level=logging.ERROR, log_to_driver=False)
    stack.callback(ray.shutdown)
    register_ray()


CLUSTERS = {"dask": ("dask", _dask), "tcp": ("dask", _dask), "tls": ("dask", _dask), "ray": ("ray", _ray)}


@contextmanager
def workers(cluster: str | None, jobs: int) -> Iterator[None]:
    """Inside it, a plain `Parallel()` uses them."""
    if not jobs:
        raise InputError("--jobs cannot be 0")
    backend = "loky"
    with ExitStack() as stack:
        if cluster is not None:
            scheme, _, place = cluster.partition("://")
            if scheme not in CLUSTERS or not (place or cluster == "ray"):
                raise InputError(f"--cluster {cluster}: give dask://HOST:PORT, ray://HOST:PORT, or just ray")
            backend, connect = CLUSTERS[scheme]
            try:
                connect(cluster, stack)
            except ModuleNotFoundError:
                raise InputError(f"--cluster {cluster} needs edgeids's `{backend}` extra") from None
            except (OSError, ValueError) as error:
                raise InputError(f"the cluster at {cluster} cannot be reached: {error}") from None
        stack.enter_context(parallel_config(backend, n_jobs=jobs))
        if cluster:
            print(f"Working on a {backend} cluster with {counted(effective_n_jobs(jobs), 'core')}", file=sys.stderr)
        yield


def results(jobs: Iterable[Any]) -> Iterator[Any]:
    """Of joblib's delayed calls, in order, and never all in memory. Ray cannot stream them, so it gets batches."""
    if get_active_backend()[0].supports_return_generator:
        yield from Parallel(return_as="generator")(jobs)
        return
    waiting, size = iter(jobs), JOBS_A_CORE * effective_n_jobs(None)
    with Parallel() as parallel:
        while batch := list(islice(waiting, size)):
            yield from parallel(batch)

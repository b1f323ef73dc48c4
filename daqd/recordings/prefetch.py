"""Reading ahead in a thread, so that parsing and scoring use two cores."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from daqd.signals import Snapshot

_BATCH_BYTES = 2 << 20
_BATCH_SNAPSHOTS = 32


def prefetched(snapshots: Iterator[Snapshot]) -> Generator[Snapshot, None, None]:
    """The same snapshots. Small ones cross between the threads in batches, since each crossing costs."""
    failure: list[Exception] = []

    def batch() -> deque[Snapshot]:
        taken: deque[Snapshot] = deque()
        size = 0
        try:
            for snapshot in snapshots:
                taken.append(snapshot)
                size += snapshot.samples.nbytes
                if size >= _BATCH_BYTES or len(taken) == _BATCH_SNAPSHOTS:
                    break
        except Exception as error:  # What was read before it is still delivered.
            failure.append(error)
        return taken

    with ThreadPoolExecutor(1, thread_name_prefix="read-ahead") as pool:
        pending = pool.submit(batch)
        while taken := pending.result():
            pending = pool.submit(batch)
            while taken:
                yield taken.popleft()
    if failure:
        raise failure[0]

"""Running one stage of a stream a little ahead of the next."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_MAX_THREADS = 8
# Against a busy thread of the usual priority, this gets a tenth of a core.
_NICENESS = 10
Item = TypeVar("Item")
Result = TypeVar("Result")


def prefetch(items: Iterable[Item], depth: int = 6) -> Iterator[Item]:
    """Draw up to `depth` items in advance on another thread. Order and errors are kept; no item may be None."""
    iterator = iter(items)
    worker = ThreadPoolExecutor(1, "prefetch")
    try:
        ahead = deque(worker.submit(next, iterator, None) for _ in range(depth))
        while True:
            item = ahead.popleft().result()
            if item is None:
                return
            ahead.append(worker.submit(next, iterator, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on a thread for each core, in order, holding only a few results at a time."""
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads) as workers:
        ahead: deque[Future[Result]] = deque()
        for item in items:
            ahead.append(workers.submit(function, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def yield_to_other_threads() -> None:
    """Let this thread, and those that it starts, have only the time that others leave. Linux keeps that by thread."""
    os.nice(_NICENESS)

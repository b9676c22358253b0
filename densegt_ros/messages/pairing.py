"""Pairs colour with the depth nearest in time, as the two arrive."""

from collections import deque
from typing import Generic, TypeVar

from densegt_ros.stamps import max_pair_gap_ns, nearest

Item = TypeVar("Item")
# The most that one stream is expected to arrive ahead of the other.
MAX_LEAD_NS = 300_000_000


class Pairer(Generic[Item]):
    """Gives the pairs that a bag reader would, as soon as no nearer depth can still come."""

    def __init__(self, length: int = 10) -> None:
        self._colours: deque[tuple[int, Item]] = deque(maxlen=length)
        self._depths: deque[tuple[int, Item]] = deque(maxlen=length)

    def add(self, stamp: int, item: Item, is_depth: bool) -> list[tuple[int, Item, Item]]:
        """Each pair that this completes: the colour's stamp, the colour and the depth."""
        queue, other = (self._depths, self._colours) if is_depth else (self._colours, self._depths)
        if queue and stamp <= queue[-1][0]:
            # Time went backwards, so what waits from before has no partner to come.
            queue.clear()
            if other and other[-1][0] > stamp + MAX_LEAD_NS:
                other.clear()
        queue.append((stamp, item))
        pairs, stamps = [], [each for each, _ in self._depths]
        limit = max_pair_gap_ns(stamps)
        period = min(stamps[-1] - stamps[-2], limit) if len(stamps) > 1 else 0
        while self._colours and stamps and self._colours[0][0] <= stamps[-1] + 0.4 * period:
            place = nearest(stamps, self._colours[0][0], limit)
            colour_stamp, colour = self._colours.popleft()
            if place is not None:
                pairs.append((colour_stamp, colour, self._depths[place][1]))
        return pairs

"""Pairs colour with the depth nearest in time, as the two arrive."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from densegt_ros.core.frame import Frame
from densegt_ros.io.messages.clocks import (
    DOUBTFUL_NS,
    SMOOTHING_IMAGES,
    Timing,
    Trial,
    edge_fit,
    images_favour_arrival,
    offset_in_words,
    offsets_ns,
    stamps_are_wrong,
)
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.stamps import max_pair_gap_ns, nearest

# The most that one stream is expected to arrive ahead of the other.
MAX_LEAD_NS = 300_000_000
# While the clocks disagree, enough is kept to hold both partners of an image: two seconds at 30 Hz.
_LONG_HISTORY = 64
_REACH_NS = 2_000_000_000
_TRIALS_TO_JUDGE = 3
_TRIALS_KEPT = 6
_RETRY_NS = 1_000_000_000
_DEPTHS_TIMED = 2 * SMOOTHING_IMAGES
# Colour may come several times as often as depth.
_COLOURS_TIMED = 4 * _DEPTHS_TIMED
# A depth that is not yet here would be at least this share of a period after the last.
_NO_NEARER_DEPTH = 0.4
Item = TypeVar("Item")


class _Clocks:
    """The offset between the two streams' stamps, and whether it is a fault."""

    def __init__(self, pair_by: str | None) -> None:
        self.offset_ns = 0
        self.by_arrival = pair_by == "arrival"
        self._is_automatic = pair_by not in ("stamp", "arrival")
        self._colours: deque[Timing] = deque(maxlen=_COLOURS_TIMED)
        self._depths: deque[Timing] = deque(maxlen=_DEPTHS_TIMED)
        self._trials: deque[Trial] = deque(maxlen=_TRIALS_KEPT)
        self._last_trial_ns = 0

    @property
    def problems(self) -> list[str]:
        is_mending = self.by_arrival and self._is_automatic and self.disagree
        if not is_mending:
            return []
        return [offset_in_words(self._trials[-1].offset_ns)]

    @property
    def disagree(self) -> bool:
        return abs(self.offset_ns) > DOUBTFUL_NS

    @property
    def shift_ns(self) -> int:
        return self.offset_ns if self.by_arrival else 0

    @property
    def in_doubt(self) -> bool:
        """Whether a pair by stamp could be far out, and the first verdict is still to come."""
        unjudged = self._is_automatic and not self.by_arrival and len(self._trials) < _TRIALS_TO_JUDGE
        return unjudged and abs(self.offset_ns) > MAX_LEAD_NS

    def note(self, timing: Timing, is_depth: bool) -> None:
        timings = self._depths if is_depth else self._colours
        if timings and (timing.stamp_ns < timings[-1].stamp_ns or timing.arrival_ns < timings[-1].arrival_ns):
            timings.clear()
        timings.append(timing)
        offsets = offsets_ns(self._colours, self._depths)
        if offsets is not None:
            self.offset_ns = int(np.median(offsets[-SMOOTHING_IMAGES:]))

    def wants_trial(self, stamp: int) -> bool:
        if not (self._is_automatic and self.disagree) or stamp == self._last_trial_ns:
            return False
        if len(self._trials) < _TRIALS_TO_JUDGE:
            return True
        has_drifted = abs(self.offset_ns - self._trials[0].offset_ns) > DOUBTFUL_NS
        is_open = has_drifted or images_favour_arrival(self._trials) is None
        return is_open and abs(stamp - self._last_trial_ns) > _RETRY_NS

    def judge(self, stamp: int, trial: Trial) -> None:
        self._last_trial_ns = stamp
        self._trials.append(trial)
        if len(self._trials) >= _TRIALS_TO_JUDGE:
            self.by_arrival = stamps_are_wrong(self._trials)


class _Stream(Generic[Item]):
    def __init__(self) -> None:
        self.stamps: deque[int] = deque()
        self.items: deque[Item] = deque()

    def add(self, stamp: int, item: Item, length: int) -> None:
        self.stamps.append(stamp)
        self.items.append(item)
        while len(self.stamps) > length:
            self.stamps.popleft()
            self.items.popleft()

    def clear(self) -> None:
        self.stamps.clear()
        self.items.clear()


class Pairer(Generic[Item]):
    """Gives the pairs that a bag reader would, as soon as no nearer depth can still come.

    `frame_of` makes a frame of a colour and a depth, so that their edges can tell a wrong clock from a slow stream.
    """

    def __init__(
        self, length: int = 10, pair_by: str | None = None, frame_of: Callable[[Item, Item], Frame] | None = None
    ) -> None:
        self._length = length
        self._frame_of = frame_of
        self._clocks = _Clocks(pair_by)
        self._colours = _Stream[Item]()
        self._depths = _Stream[Item]()
        self._waiting = 0

    @property
    def problems(self) -> list[str]:
        return self._clocks.problems

    def add(
        self, stamp: int, item: Item, is_depth: bool, arrival_ns: int | None = None
    ) -> list[tuple[int, Item, Item]]:
        """Each pair that this completes: the colour's stamp, the colour and the depth.

        `arrival_ns` is on any one clock. Without it, the image says nothing of the camera's clocks.
        """
        self._forget_if_rewound(stamp, is_depth)
        if arrival_ns is not None:
            self._clocks.note(Timing(stamp, arrival_ns), is_depth)
        length = max(self._length, _LONG_HISTORY) if self._clocks.disagree else self._length
        if is_depth:
            self._depths.add(stamp, item, length)
        else:
            self._colours.add(stamp, item, length)
            self._waiting = min(self._waiting + 1, len(self._colours.stamps))
        self._try_both_partners()
        return [] if self._clocks.in_doubt else self._completed()

    def time_colour(self, stamp: int, arrival_ns: int) -> None:
        """When the colour camera's image arrived, for one that is added late in its place, such as its labels."""
        self._clocks.note(Timing(stamp, arrival_ns), is_depth=False)

    def _forget_if_rewound(self, stamp: int, is_depth: bool) -> None:
        """When time goes backwards, what waits from before has no partner to come."""
        stream = self._depths if is_depth else self._colours
        if not stream.stamps or stamp > stream.stamps[-1]:
            return
        stream.clear()
        other = self._colours if is_depth else self._depths
        on_other_clock = stamp + self._clocks.shift_ns if is_depth else stamp - self._clocks.shift_ns
        if other.stamps and other.stamps[-1] > on_other_clock + MAX_LEAD_NS:
            other.clear()
        self._waiting = min(self._waiting, len(self._colours.stamps))

    def _completed(self) -> list[tuple[int, Item, Item]]:
        pairs = []
        while self._waiting:
            stamp = self._colours.stamps[-self._waiting]
            wanted = stamp - self._clocks.shift_ns
            if not self._depth_has_reached(wanted):
                break
            place = self._depth_at(wanted)
            if place is not None:
                colour = self._colours.items[-self._waiting]
                pairs.append((stamp, colour, self._depths.items[place]))
            self._waiting -= 1
        return pairs

    def _depth_has_reached(self, stamp: int) -> bool:
        stamps = self._depths.stamps
        if not stamps:
            return False
        period_ns = min(stamps[-1] - stamps[-2], max_pair_gap_ns(stamps)) if len(stamps) > 1 else 0
        return stamp <= stamps[-1] + _NO_NEARER_DEPTH * period_ns

    def _depth_at(self, stamp: int) -> int | None:
        return nearest(self._depths.stamps, stamp, max_pair_gap_ns(self._depths.stamps))

    def _try_both_partners(self) -> None:
        """Try the newest colour image whose partners, by arrival and by stamp, are both here or out of reach."""
        offset_ns = self._clocks.offset_ns
        if not self._clocks.disagree:
            return
        is_full = _LONG_HISTORY in (len(self._colours.stamps), len(self._depths.stamps))
        for stamp, colour in zip(reversed(self._colours.stamps), reversed(self._colours.items), strict=True):
            if not self._depth_has_reached(stamp - offset_ns):
                continue
            if not self._clocks.wants_trial(stamp):
                return
            by_arrival = self._depth_at(stamp - offset_ns)
            by_stamp = self._depth_at(stamp) if self._depth_has_reached(stamp) else None
            out_of_reach = abs(offset_ns) > _REACH_NS or (is_full and not self._streams_overlap())
            if by_arrival is not None and (by_stamp is not None or out_of_reach):
                self._clocks.judge(stamp, self._trial(stamp, colour, by_arrival, by_stamp))
                return

    def _streams_overlap(self) -> bool:
        colours = self._colours.stamps
        depths = self._depths.stamps
        return max(colours[0], depths[0]) <= min(colours[-1], depths[-1])

    def _trial(self, stamp: int, colour: Item, by_arrival: int, by_stamp: int | None) -> Trial:
        arrival_fit = self._fit(colour, by_arrival)
        if by_stamp is None:
            return Trial(self._clocks.offset_ns, arrival_fit, None, False)
        has_the_very_stamp = self._depths.stamps[by_stamp] == stamp
        return Trial(self._clocks.offset_ns, arrival_fit, self._fit(colour, by_stamp), has_the_very_stamp)

    def _fit(self, colour: Item, depth_place: int) -> float:
        if self._frame_of is None:
            return 0.0
        try:
            frame = self._frame_of(colour, self._depths.items[depth_place])
            return edge_fit(frame)
        except DensegtError:
            return 0.0

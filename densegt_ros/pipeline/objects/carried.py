"""Keyframes' objects as another frame sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densegt_ros.core.frame import Instance
from densegt_ros.pipeline.objects.tracks import Named
from densegt_ros.pipeline.temporal.motion import Match


@dataclass(frozen=True, eq=False)
class Carried:
    """A keyframe's objects, how the frame maps onto it, and how much it counts beside another's."""

    match: Match
    named: Named
    weight: float = 1.0


def numbered(sources: Sequence[Carried]) -> tuple[list[Instance], list[np.ndarray]]:
    """Each object once, as its weightiest source has it; and for each source, its segments' places among them."""
    by_id = {each.id: each for source in sorted(sources, key=lambda each: each.weight) for each in source.named.objects}
    places = {each: place for place, each in enumerate(by_id)}
    lookups = [np.array([places[each.id] for each in source.named.objects], np.uint16) for source in sources]
    return list(by_id.values()), lookups

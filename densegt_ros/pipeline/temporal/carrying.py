"""Keyframes' evidence as another frame sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from densegt_ros.geometry.view import View
from densegt_ros.models.tokens import sides_around
from densegt_ros.pipeline.evidence.sources import Evidence
from densegt_ros.pipeline.objects.carried import Carried
from densegt_ros.pipeline.temporal.motion import Landmark, Match
from densegt_ros.util.jit import kernel
from densegt_ros.util.sampling import nearest_resize

# The weight of the evidence so far against a new keyframe's own, and against what it saw at half size.
INHERITANCE = 0.3
INHERITANCE_AT_HALF_SIZE = 5.0


@dataclass(frozen=True, eq=False)
class Visit:
    """A frame that may become a keyframe. Scores live on the grid `fine`.

    `observe` asks the network. It takes the cells that matter, or None for all, and the match to the last keyframe.
    """

    here: Landmark
    step: Match | None
    fine: View
    observe: Callable[[np.ndarray | None, Match | None], Evidence]


@dataclass(frozen=True, eq=False)
class Source:
    """A keyframe's evidence, how the frame maps onto it, and how much it counts beside another's."""

    match: Match
    evidence: Evidence
    weight: float = 1.0


def carried(sources: Sequence[Source], fine: View, unknown: np.ndarray) -> Evidence:
    """Each cell gets the weighted mean of the sources that show it, or else `unknown`."""
    weights = [np.float32(each.weight) * each.match.covered(fine.camera.size_wh) for each in sources]
    total = sum(weights, np.zeros(fine.depth_m.shape, np.float32))
    scores = _unknown_where_zero(total, unknown)
    total[total == 0] = 1
    for source, weight in zip(sources, weights, strict=True):
        source.match.add_scores(source.evidence.scores, scores, weight / total)
    objects = tuple(Carried(each.match, own.named, each.weight) for each in sources for own in each.evidence.objects)
    nearest = max(sources, key=lambda each: each.weight)
    instances = nearest.evidence.instances
    if instances:
        instances = replace(instances, mask=nearest.match.moved_ids(instances.mask))
    return Evidence(scores, instances, objects=objects)


def observed(visit: Visit, before: Source | None, unknown: np.ndarray, focus: np.ndarray | None = None) -> Evidence:
    """A new keyframe's evidence, with some of what was known `before`."""
    evidence = visit.observe(focus, before.match if before else None)
    if before is None:
        return evidence
    size_wh = visit.fine.camera.size_wh
    inheritance = np.full(size_wh[::-1], INHERITANCE, np.float32)
    if focus is not None:
        inheritance[nearest_resize(sides_around(focus).astype(np.uint8), size_wh) > 1] = INHERITANCE_AT_HALF_SIZE
    shares = inheritance / (1 + inheritance) * before.match.covered(size_wh)
    _mix(evidence.scores, carried([before], visit.fine, unknown).scores, shares)
    return evidence


@kernel
def _unknown_where_zero(weights: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    scores = np.zeros((weights.shape[0], weights.shape[1], len(unknown)), np.float32)
    for row in range(weights.shape[0]):
        for column in range(weights.shape[1]):
            if weights[row, column] > 0:
                continue
            for channel in range(len(unknown)):
                scores[row, column, channel] = unknown[channel]
    return scores


@kernel
def _mix(scores: np.ndarray, carried: np.ndarray, shares: np.ndarray) -> None:
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            share = shares[row, column]
            for channel in range(scores.shape[2]):
                scores[row, column, channel] += share * (carried[row, column, channel] - scores[row, column, channel])

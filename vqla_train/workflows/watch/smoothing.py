"""Smoothing a model's findings over time, so that a tool does not flicker in and out of view.

A class's confidence becomes a weighted mean over the nearby frames. Its second-surest object is averaged with their
second-surest, and so on: averaging by position would promote a faint double of a sure tool, and tools move far in a
second. Boxes are not averaged.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat

from vqla_train.core.detection import Detection
from vqla_train.workflows.watch.moments import Moment

FAINTEST = 0.02
"""The confidence down to which objects are looked for: neighbouring frames may confirm a faint one."""
OBJECT_SECONDS, HALF_LIFE = 2.0, 1.0  # chosen on a held-out training video; see tools/benchmarks/smoothing.py
PHASE_SECONDS = 5.0


def _neighbours(window: list[Moment | None], centre: int) -> Iterator[Moment]:
    """The moment at `centre`, and those around it that no cut parts from it."""
    for moment in window[centre::-1]:
        if moment:
            yield moment
        if not moment or moment.after_cut:
            break
    for moment in window[centre + 1 :]:
        if not moment or moment.after_cut:
            break
        yield moment


def _heaviest(votes: Iterable[tuple[str | None, float]]) -> str | None:
    """Of equals, the first."""
    totals: dict[str | None, float] = defaultdict(float)
    for name, weight in votes:
        totals[name] += weight
    return max(totals, key=totals.__getitem__)


def _objects(moment: Moment, around: list[Moment], min_confidence: float) -> list[Detection]:
    sightings: dict[tuple[str, int], list[tuple[Detection, float]]] = defaultdict(list)
    total = 0.0
    for other in around:
        if (apart := abs(other.time - moment.time)) <= 1.1 * OBJECT_SECONDS and other.size == moment.size:
            weight, ranks = 0.5 ** (apart / HALF_LIFE), Counter[str]()
            total += weight
            for found in sorted(other.objects, key=lambda found: -found.confidence):
                sightings[found.name, ranks[found.name]].append((found, weight * found.confidence))
                ranks[found.name] += 1
    objects = []
    for seen in sightings.values():
        if (confidence := sum(weight for _, weight in seen) / total) >= min_confidence:
            # An object that this frame missed takes the box of its weightiest sighting.
            found = max(seen, key=lambda one: (any(one[0] is own for own in moment.objects), one[1]))[0]
            # Two of a kind may swap ranks, and with them their actions.
            action = _heaviest((one.action, weight) for one, weight in seen if one is found or one.box.iou(found.box))
            objects.append(replace(found, confidence=confidence, action=action))
    return sorted(objects, key=lambda found: -found.confidence)


def smooth(moments: Iterable[Moment], fps: float, min_confidence: float) -> Iterator[Moment]:
    """Each moment with the objects whose smoothed confidence is enough, and the commonest phase around it.

    The moments come `fps` to a second. Only a few seconds of them are held, and each is given that much later.
    """
    reach = math.ceil(max(OBJECT_SECONDS, PHASE_SECONDS) * fps)
    window: deque[Moment | None] = deque(repeat(None, 2 * reach + 1), maxlen=2 * reach + 1)
    for latest in chain(moments, repeat(None, reach)):
        window.append(latest)
        if moment := window[reach]:
            if moment.unfamiliar:
                yield moment
                continue
            around = [other for other in _neighbours(list(window), reach) if not other.unfamiliar]
            phase = _heaviest((other.phase, 1) for other in around)
            yield replace(moment, objects=_objects(moment, around, min_confidence), phase=phase)

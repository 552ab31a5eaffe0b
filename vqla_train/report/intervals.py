"""95% intervals for scores and their differences.

Neighbouring frames are answered alike, so single questions are no independent sample. The pairs are therefore put in
clusters: stretches of a video or, in a cross-validation, whole videos. The standard error is the cluster-robust one,
the variance over seeds is added, and Student's t allows for there being few clusters and few seeds.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt

import numpy as np

from vqla_data.schema import Record
from vqla_train.core.stage import Samples
from vqla_train.scenarios.base import VideoGroups

Place = tuple[str, str, int]
"""A pair's collection, video and frame."""
PairScores = Mapping[str, np.ndarray]
"""By test set, one score in percent: seeds × pairs, fold after fold. NaN where a pair has no such score."""

AIMED_STRETCHES = 30  # of a large collection


class Interval(Record):
    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 if the whole interval is above 0, -1 if it is below, and 0 if it holds 0, as tables print it."""
        return (round(self.low, 1) > 0) - (round(self.high, 1) < 0)


def cut_stretches(places: Iterable[Place]) -> dict[Place, int]:
    """Each frame's stretch. A collection's N frames give stretches of √N frames, or of N/30 if that is more."""
    collections: dict[str, dict[str, list[Place]]] = defaultdict(lambda: defaultdict(list))
    for place in sorted(set(places)):
        collections[place[0]][place[1]].append(place)
    stretches, first = dict[Place, int](), 0
    for videos in collections.values():
        total = sum(map(len, videos.values()))
        length = max(sqrt(total), total / AIMED_STRETCHES)
        for frames in videos.values():
            count = max(1, round(len(frames) / length))
            stretches |= {place: first + position * count // len(frames) for position, place in enumerate(frames)}
            first += count
    return stretches


class Clusters:
    """The clusters of some test sets' pairs. Test sets that share a video share its clusters.

    Args:
        clusters: By test set, each pair's cluster, numbered from 0.
        folds: By test set, each pair's fold, numbered from 0. Folds weigh the same, whatever their size.
    """

    def __init__(self, clusters: Mapping[str, np.ndarray], folds: Mapping[str, np.ndarray] | None = None) -> None:
        self._clusters = clusters
        self._folds = folds or {test: np.zeros_like(own) for test, own in clusters.items()}
        self._count = 1 + max(own.max() for own in clusters.values())

    @classmethod
    def of(cls, folds: Sequence[Sequence[Samples]], videos: VideoGroups | None = None) -> "Clusters":
        """Of each fold's test sets: by `videos` if they are given, and otherwise by stretches."""
        places, numbers = defaultdict[str, list[Place]](list), defaultdict[str, list[int]](list)
        for number, tests in enumerate(folds):
            for test in tests:
                places[test.name] += [(test.frames[pair.key].collection, *pair.key) for pair in test.pairs]
                numbers[test.name] += [number] * len(test.pairs)
        stretches = cut_stretches(place for own in places.values() for place in own)
        clusters = {
            test: np.array([videos[test, place[1]] if videos else stretches[place] for place in own])
            for test, own in places.items()
        }
        return cls(clusters, {test: np.array(own) for test, own in numbers.items()})

    def _weights(self, test: str, scored: np.ndarray) -> np.ndarray:
        """Each pair's weight in its test set's score."""
        folds = self._folds[test]
        weights = scored / np.maximum(np.bincount(folds, scored), 1)[folds]
        return weights / weights.sum()

    def interval(self, scores: PairScores, against: PairScores | None = None) -> Interval | None:
        """Of the unweighted mean over test sets of `scores`, less that of `against` if it is given.

        None if no pair has the score, or if a test set is all but one cluster.
        """
        by_seed, shares, errors = [], [], []
        for test, ours in scores.items():
            if (scored := ~np.isnan(ours[0])).any():
                sides = np.nan_to_num(ours), np.nan_to_num(against[test] if against else 0 * ours[:1])
                weights, gaps = self._weights(test, scored), sides[0].mean(0) - sides[1].mean(0)
                share = np.bincount(self._clusters[test], weights, self._count)
                if share.max() > 0.99:
                    return None
                residuals = np.bincount(self._clusters[test], weights * (gaps - gaps @ weights), self._count)
                errors.append(residuals / np.sqrt(1 - share))  # Bell and McCaffrey's correction for few clusters
                shares.append(share)
                by_seed.append([side @ weights for side in sides])
        if not by_seed:
            return None
        equal_clusters = 1 / (np.mean(shares, axis=0) ** 2).sum()
        variances = [((np.mean(errors, axis=0) ** 2).sum(), max(equal_clusters - 1, 1))]
        ours, theirs = (np.mean(side, axis=0) for side in zip(*by_seed, strict=True))
        # Runs of one seed share their start, so seeds are paired too where they can be.
        for seeds in [ours - theirs] if len(ours) == len(theirs) else [ours, theirs]:
            if len(seeds) > 1:
                variances.append((seeds.var(ddof=1) / len(seeds), len(seeds) - 1))
        value, total = float(ours.mean() - theirs.mean()), sum(part for part, _ in variances)
        if total < 1e-18:
            return Interval(value=value, low=value, high=value)
        freedom = total**2 / sum(part**2 / free for part, free in variances)  # Welch and Satterthwaite
        from scipy.special import stdtrit  # slow to import, and `evaluate` prints no interval

        half = float(stdtrit(freedom, 0.975)) * sqrt(total)
        return Interval(value=value, low=max(value - half, -100 if against else 0), high=min(value + half, 100))

"""95% intervals for differences in score, from a paired bootstrap over stretches of video.

Neighbouring frames are answered alike, so single questions are no independent sample. Each video is cut into
stretches, and every method and test set meets the same resampled stretches. The bootstrap gives the standard error;
the variance over seeds is added; and Student's t allows for there being few stretches and few seeds.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt

import numpy as np

from vqla_data.schema import Record

Place = tuple[str, str, int]
"""A pair's collection, video and frame."""
Values = Mapping[str, np.ndarray]
"""By test set, one score, in percent, of each seed (row) and pair (column). NaN where a pair has no such score."""

RESAMPLES = 2000
AIMED_STRETCHES = 30  # of a large collection
MOST_STRETCHES = 300  # beyond this, whole videos are bundled
_T_975 = {1: 12.706, 1.25: 8.028, 1.5: 6.017, 2: 4.303, 3: 3.182, 4: 2.776, 6: 2.447, 10: 2.228, 20: 2.086, 1e9: 1.96}


class Interval(Record):
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def t_quantile(freedom: float) -> float:
    """The 97.5th percentile of Student's t, to 1%."""
    return float(np.exp(np.interp(-1 / freedom, [-1 / known for known in _T_975], np.log(list(_T_975.values())))))


def cut_stretches(places: Iterable[Place]) -> dict[Place, int]:
    """Each frame's stretch, numbered within its collection. N frames give stretches of √N, or N/30 if that is more."""
    collections: dict[str, dict[str, list[Place]]] = defaultdict(lambda: defaultdict(list))
    for place in sorted(set(places)):
        collections[place[0]][place[1]].append(place)
    stretches = {}
    for videos in collections.values():
        total, first = sum(map(len, videos.values())), 0
        length = max(sqrt(total), total / AIMED_STRETCHES)
        for frames in videos.values():
            count = max(1, round(len(frames) / length))
            for position, place in enumerate(frames):
                stretches[place] = (first + position * count // len(frames)) % MOST_STRETCHES
            first += count
    return stretches


class Bootstrap:
    """The resamples of some test sets, which may share videos. Each collection is resampled on its own."""

    def __init__(self, tests: Mapping[str, Sequence[Place]]) -> None:
        stretches = cut_stretches(place for places in tests.values() for place in places)
        counts: dict[str, int] = defaultdict(int)
        for (collection, *_), stretch in stretches.items():
            counts[collection] = max(counts[collection], stretch + 1)
        starts = dict(zip(counts, np.cumsum([0, *counts.values()]).tolist(), strict=False))
        random = np.random.default_rng(0)
        draws = [random.multinomial(count, np.full(count, 1 / count), RESAMPLES) for count in counts.values()]
        self._draws = np.hstack(draws).astype(float)
        self._stretches = {
            test: np.array([starts[place[0]] + stretches[place] for place in places]) for test, places in tests.items()
        }

    def _resample(self, test: str, values: np.ndarray) -> tuple[np.ndarray, float]:
        """The mean in each resample, and the number of equal stretches that the test set is worth."""
        scored = ~np.isnan(values)
        stretches, count = self._stretches[test][scored], self._draws.shape[1]
        sums, sizes = np.bincount(stretches, values[scored], count), np.bincount(stretches, minlength=count)
        with np.errstate(invalid="ignore"):  # a resample may miss a small test set altogether
            return self._draws @ sums / (self._draws @ sizes), float(sizes.sum() ** 2 / (sizes**2).sum())

    def difference(self, values: Values, against: Values) -> Interval | None:
        """The unweighted mean over test sets of `values` less `against`. None if a test set is all but one stretch."""
        gaps = {test: values[test].mean(0) - against[test].mean(0) for test in values}
        gaps = {test: gap for test, gap in gaps.items() if not np.isnan(gap).all()}
        if not gaps:
            return None
        means, worths = zip(*(self._resample(test, gap) for test, gap in gaps.items()), strict=True)
        if (worth := min(worths)) < 1.5:
            return None
        variances = [(np.nanvar(np.mean(means, axis=0)) * worth / (worth - 1), worth - 1)]
        ours, theirs = (np.mean([np.nanmean(side[test], 1) for test in gaps], axis=0) for side in (values, against))
        # Runs of one seed share their start, so seeds are paired too where they can be.
        for seeds in [ours - theirs] if len(ours) == len(theirs) else [ours, theirs]:
            if len(seeds) > 1:
                variances.append((seeds.var(ddof=1) / len(seeds), len(seeds) - 1))
        value, total = float(np.mean([np.nanmean(gap) for gap in gaps.values()])), sum(part for part, _ in variances)
        if total < 1e-18:
            return Interval(value=value, low=value, high=value)
        freedom = total**2 / sum(part**2 / free for part, free in variances)  # Welch and Satterthwaite
        half = t_quantile(freedom) * sqrt(total)
        return Interval(value=value, low=max(value - half, -100), high=min(value + half, 100))

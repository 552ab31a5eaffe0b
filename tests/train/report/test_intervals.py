import numpy as np
import pytest
from scipy import stats

from vqla_train.report.intervals import Clusters, cut_stretches

TRIALS = 400


def places(videos, frames, pairs=1, collection="c"):
    return [(collection, f"v{video}", 25 * n) for video in range(videos) for n in range(frames) for _ in range(pairs)]


def stretches(**tests):
    cut = cut_stretches(place for own in tests.values() for place in own)
    return Clusters({test: np.array([cut[place] for place in own]) for test, own in tests.items()})


def correlated_hits(random, videos, frames, pairs, rate):
    """By trial, 0 or 100 for each pair. An outcome lasts five frames on average, and a frame's pairs share it."""
    hits = random.random((TRIALS, videos, frames)) < rate
    stays = random.random(hits.shape) < 0.8
    for frame in range(1, frames):
        hits[..., frame] = np.where(stays[..., frame], hits[..., frame - 1], hits[..., frame])
    return 100.0 * hits.reshape(TRIALS, 1, -1).repeat(pairs, axis=2)


def covered(clusters, ours, theirs, truth):
    intervals = [clusters.interval({"t": a}, {"t": b}) for a, b in zip(ours, theirs, strict=True)]
    return np.mean([interval.low <= truth <= interval.high for interval in intervals])


@pytest.mark.parametrize(("videos", "frames", "least"), [(2, 160, 0.89), (3, 1000, 0.92), (2, 20, 0.8)])
def test_coverage_on_correlated_frames(videos, frames, least):
    random = np.random.default_rng(0)
    ours, theirs = (correlated_hits(random, videos, frames, 2, rate) for rate in (0.6, 0.5))
    share = covered(stretches(t=places(videos, frames, 2)), ours, theirs, 10)
    gaps = (ours - theirs)[:, 0]
    by_question = np.mean(abs(gaps.mean(1) - 10) <= 1.96 * gaps.std(1) / np.sqrt(gaps.shape[1]))
    print(f"{videos} videos of {frames} frames: {share:.0%} covered; by single questions, {by_question:.0%}")
    assert least <= share <= 0.98
    assert by_question < 0.5


def test_only_intervals_over_videos_cover_what_differs_between_patients():
    random = np.random.default_rng(0)
    ours = correlated_hits(random, 8, 200, 2, 0.6 + random.normal(0, 0.15, (TRIALS, 8, 1)))
    theirs, videos = correlated_hits(random, 8, 200, 2, 0.5), np.arange(8).repeat(400)
    by_video = covered(Clusters({"t": videos}, {"t": videos % 5}), ours, theirs, 10)
    by_stretch = covered(stretches(t=places(8, 200, 2)), ours, theirs, 10)
    print(f"8 videos that differ, in 5 folds: {by_video:.0%} covered; by stretches, {by_stretch:.0%}")
    assert 0.92 <= by_video <= 0.98 and by_stretch < 0.9


def test_coverage_when_seeds_differ():
    random = np.random.default_rng(0)
    ours, theirs = 50 + random.normal(0, 3, (2, TRIALS, 3, 1)) + random.normal(0, 20, (2, TRIALS, 1, 320))
    assert 0.89 <= covered(stretches(t=places(2, 160)), ours, theirs, 0) <= 0.98


def test_one_video_a_fold_gives_the_paired_t_test_of_the_videos_means():
    random, videos = np.random.default_rng(0), np.arange(6).repeat([5, 9, 30, 14, 2, 60])
    ours, theirs = random.uniform(30, 70, (2, 1, len(videos)))
    means = [[side[0, videos == video].mean() for video in range(6)] for side in (ours, theirs)]
    clusters = Clusters({"t": videos}, {"t": videos})
    difference, alone = clusters.interval({"t": ours}, {"t": theirs}), clusters.interval({"t": ours})
    assert (difference.low, difference.high) == pytest.approx(tuple(stats.ttest_rel(*means).confidence_interval()))
    assert (alone.low, alone.high) == pytest.approx(tuple(stats.ttest_1samp(means[0], 0).confidence_interval()))


def test_what_both_methods_share_cancels():
    shared, clusters = np.random.default_rng(0).normal(50, 20, (3, 100)), stretches(t=places(2, 50))
    interval = clusters.interval({"t": shared + 2}, {"t": shared})
    assert (interval.low, interval.high) == pytest.approx((2, 2))
    assert clusters.interval({"t": shared[:1].repeat(3, axis=0)}, {"t": shared[:1]}).sign == 0


def test_test_sets_on_the_same_videos_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(0, 20, (1, 200))
    ours, zero = {"a": values, "b": values}, {"a": 0 * values, "b": 0 * values}
    once = stretches(a=places(2, 100)).interval({"a": values}, zero)
    same = stretches(a=places(2, 100), b=places(2, 100)).interval(ours, zero)
    apart = stretches(a=places(2, 100), b=places(2, 100, collection="d")).interval(ours, zero)
    assert same.high == pytest.approx(once.high)
    assert (apart.high - apart.value) / (once.high - once.value) == pytest.approx(2**-0.5, rel=0.1)


def test_pairs_without_the_score_and_lone_frames():
    values = np.array([[np.nan, 10.0] * 50])
    assert stretches(t=places(2, 50)).interval({"t": values}, {"t": 0 * values}).value == pytest.approx(10)
    assert stretches(t=places(2, 50)).interval({"t": np.nan * values}, {"t": values}) is None
    assert stretches(t=places(1, 1, 100)).interval({"t": values}, {"t": values}) is None


def test_stretches_are_runs_of_frames_within_one_video():
    assert list(cut_stretches(reversed(places(2, 8))).values()) == [0] * 4 + [1] * 4 + [2] * 4 + [3] * 4

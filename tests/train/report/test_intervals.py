import numpy as np
import pytest

from vqla_train.report.intervals import MOST_STRETCHES, Bootstrap, cut_stretches, t_quantile

TRIALS = 400


def places(videos, frames, pairs=1, collection="c"):
    return [(collection, f"v{video}", 25 * n) for video in range(videos) for n in range(frames) for _ in range(pairs)]


def correlated_hits(random, videos, frames, pairs, rate):
    """By trial, 0 or 100 for each pair. An outcome lasts five frames on average, and a frame's pairs share it."""
    hits = random.random((TRIALS, videos, frames)) < rate
    stays = random.random(hits.shape) < 0.8
    for frame in range(1, frames):
        hits[..., frame] = np.where(stays[..., frame], hits[..., frame - 1], hits[..., frame])
    return 100.0 * hits.reshape(TRIALS, 1, -1).repeat(pairs, axis=2)


def covered(intervals, truth):
    return np.mean([interval.low <= truth <= interval.high for interval in intervals])


@pytest.mark.parametrize(("videos", "frames", "least"), [(2, 160, 0.89), (3, 1000, 0.92), (2, 20, 0.8)])
def test_coverage_on_correlated_frames(videos, frames, least):
    random, bootstrap = np.random.default_rng(0), Bootstrap({"t": places(videos, frames, 2)})
    ours, theirs = (correlated_hits(random, videos, frames, 2, rate) for rate in (0.6, 0.5))
    ours_cover = covered((bootstrap.difference({"t": a}, {"t": b}) for a, b in zip(ours, theirs, strict=True)), 10)
    gaps = (ours - theirs)[:, 0]
    by_question = np.mean(abs(gaps.mean(1) - 10) <= 1.96 * gaps.std(1) / np.sqrt(gaps.shape[1]))
    print(f"{videos} videos of {frames} frames: {ours_cover:.0%} covered; by single questions, {by_question:.0%}")
    assert least <= ours_cover <= 0.98
    assert by_question < 0.5


def test_coverage_when_seeds_differ():
    random, bootstrap = np.random.default_rng(0), Bootstrap({"t": places(2, 160)})
    sides = 50 + random.normal(0, 3, (TRIALS, 2, 3, 1)) + random.normal(0, 20, (TRIALS, 2, 1, 320))
    share = covered((bootstrap.difference({"t": a}, {"t": b}) for a, b in sides), 0)
    print(f"three seeds: {share:.0%} covered")
    assert 0.89 <= share <= 0.98


def test_independent_frames_give_the_textbook_interval():
    values = np.random.default_rng(0).normal(5, 20, (1, 3000))
    interval = Bootstrap({"t": places(3000, 1)}).difference({"t": values}, {"t": 0 * values})
    assert interval.value == pytest.approx(values.mean())
    assert interval.high - interval.value == pytest.approx(1.96 * 20 / np.sqrt(3000), rel=0.12)


def test_what_both_methods_share_cancels():
    shared = np.random.default_rng(0).normal(50, 20, (3, 100))
    interval = Bootstrap({"t": places(2, 50)}).difference({"t": shared + 2}, {"t": shared})
    assert (interval.low, interval.high) == pytest.approx((2, 2))


def test_test_sets_on_the_same_videos_are_no_new_evidence():
    values = np.random.default_rng(0).normal(0, 20, (1, 200))
    ours, zero = {"a": values, "b": values}, {"a": 0 * values, "b": 0 * values}
    once = Bootstrap({"a": places(2, 100)}).difference({"a": values}, zero)
    same = Bootstrap({"a": places(2, 100), "b": places(2, 100)}).difference(ours, zero)
    apart = Bootstrap({"a": places(2, 100), "b": places(2, 100, collection="d")}).difference(ours, zero)
    assert same.high == pytest.approx(once.high)
    assert (apart.high - apart.value) / (once.high - once.value) == pytest.approx(2**-0.5, rel=0.1)


def test_pairs_without_the_score_and_lone_frames():
    values = np.array([[np.nan, 10.0] * 50])
    assert Bootstrap({"t": places(2, 50)}).difference({"t": values}, {"t": 0 * values}).value == 10
    assert Bootstrap({"t": places(2, 50)}).difference({"t": np.nan * values}, {"t": values}) is None
    assert Bootstrap({"t": places(1, 1, 100)}).difference({"t": values}, {"t": values}) is None


def test_stretches_are_runs_of_frames_within_one_video():
    assert list(cut_stretches(reversed(places(2, 8))).values()) == [0] * 4 + [1] * 4 + [2] * 4 + [3] * 4
    assert len(set(cut_stretches(places(5000, 1)).values())) == MOST_STRETCHES


def test_t_quantile_equals_scipys():
    stats = pytest.importorskip("scipy.stats")
    for freedom in (1, 1.1, 1.4, 1.75, 2.5, 5, 8, 15, 50, 1000):
        assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)

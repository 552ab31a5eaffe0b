from itertools import count, islice

import pytest

from vqla_data.schema import Box
from vqla_train.core.detection import Detection
from vqla_train.workflows.watch.moments import Moment, between
from vqla_train.workflows.watch.smoothing import smooth


def hook(confidence, x=0, action=None):
    return Detection("hook", "tool", Box(x, 0, x + 10, 10), confidence, action)


def smoothed(objects, phases=None, cut=None):
    phases = phases or [None] * len(objects)
    moments = (Moment(n, n, (99, 99), found, phases[n], n == cut) for n, found in enumerate(objects))
    return list(smooth(moments, 1, 0.5))


def test_a_blink_is_filled_and_a_flash_is_dropped():
    found = smoothed([[hook(0.9)]] * 2 + [[]] + [[hook(0.9)]] * 2 + [[]] * 3 + [[hook(0.9)]] + [[]] * 2)
    assert [len(moment.objects) for moment in found] == [1] * 5 + [0] * 6
    assert found[2].objects[0].confidence == pytest.approx(0.9 * 1.5 / 2.5)


def test_a_faint_double_is_not_promoted_and_the_frames_own_box_stays():
    found = smoothed([[hook(0.9)], [hook(0.3, 50), hook(0.1, 70)], [hook(0.9)]])
    assert [one.box.x1 for one in found[1].objects] == [50]


def test_nothing_crosses_a_cut():
    assert [len(moment.objects) for moment in smoothed([[hook(1)]] * 2 + [[]] + [[hook(1)]] * 2, cut=3)] == [
        1,
        1,
        0,
        1,
        1,
    ]


def test_actions_and_phases_follow_their_neighbours():
    found = smoothed([[hook(0.9, action=action)] for action in "aabaa"], "ppqpp")
    assert {(moment.objects[0].action, moment.phase) for moment in found} == {("a", "p")}


def test_it_looks_only_a_few_seconds_ahead():
    numbers = count()
    assert len(list(islice(smooth((Moment(n, n, (9, 9), []) for n in numbers), 1, 0.5), 10))) == 10
    assert next(numbers) == 15


def test_a_box_moves_between_two_moments():
    first, second = Moment(0, 0, (99, 99), [hook(1, 0)]), Moment(1, 2, (99, 99), [hook(1, 40)])
    assert [between(first, second, time).objects[0].box.x1 for time in (0, 0.5, 1.5, 2)] == [0, 10, 30, 40]

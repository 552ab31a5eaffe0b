"""Random sequences of edits. Each changes only what it may and what the page says, and undo takes all of it back."""

import os
import random
from collections import defaultdict

import numpy as np
import pytest

from tests.data.annotate.client import Client, tool
from tests.data.annotate.sources import HEIGHT, WIDTH, write_footage
from vqla_data import build_dataset, open_dataset
from vqla_data.store.annotations import Proposal, open_annotations

NUMBERS = [0, 1, 2, 5, 6, 7, 9, 12]
FRAMES = range(len(NUMBERS))
SEEDS = range(int(os.environ.get("VQLA_TEST_SEEDS", 2)))
WHAT = {"box": "moved", "action": "action", "unjudged": "action", "target": "target"}


def by_track(view):
    return {item["track"]: item for item in view["labels"]["objects"]}


def differences(before, after):
    """(frame, track, what) for all that differs between two screens."""
    found = set()
    for index in FRAMES:
        old, new = by_track(before[index]), by_track(after[index])
        found |= {(index, track, "deleted") for track in old.keys() - new.keys()}
        found |= {(index, track, "added") for track in new.keys() - old.keys()}
        for track in old.keys() & new.keys():
            found |= {(index, track, what) for field, what in WHAT.items() if old[track][field] != new[track][field]}
        if before[index]["labels"]["tags"] != after[index]["labels"]["tags"]:
            found.add((index, None, "phase"))
    return found


def visible(screen):
    return [(view["labels"], view["keyframe"], view["proposals"], view["pairs"]) for view in screen]


class Annotator:
    """Makes random edits. Each method gives the server's answer, and a test of what the edit may have changed."""

    def __init__(self, client, seed):
        self.client, self.random = client, random.Random(seed)
        self.screen = self.look()
        self.set_by_hand = {}  # (frame, track) to the action
        self.deleted = set()  # (frame, track)

    def look(self):
        return [self.client.view(index) for index in FRAMES]

    def box(self):
        x, y = self.random.randrange(WIDTH - 30), self.random.randrange(HEIGHT - 30)
        return [x, y, x + self.random.randrange(10, 30), y + self.random.randrange(10, 30)]

    def geometry(self, index, belongs):
        """Boxes of the objects that `belongs` picks may change here, and interpolated ones elsewhere. No action may."""

        def allowed(at, track, what):
            item = by_track(self.screen[at]).get(track) or by_track(self.client.view(at))[track]
            return belongs(item) and (
                at == index or (what in ("moved", "added", "deleted") and item["origin"] == "interpolated")
            )

        return allowed

    def forget(self, index, name=None):
        """Drawing may give the frame's objects of that name other tracks."""
        tracks = {track for track, item in by_track(self.screen[index]).items() if item["name"] == name}
        self.set_by_hand = {
            key: value for key, value in self.set_by_hand.items() if key[0] != index or key[1] not in tracks
        }

    def draw(self, index, objects, place):
        name = self.random.choice(["grasper", "grasper", "hook"])
        self.forget(index, name)
        answer = self.client.save(index, [*objects, tool(name, self.box())])
        after = answer["view"]["labels"]["objects"]
        self.set_by_hand.pop((index, after[-1]["track"]), None)
        assert [(o["name"], o["box"], o["action"]) for o in after[:-1]] == [
            (o["name"], o["box"], o["action"]) for o in objects
        ]
        return answer, self.geometry(index, lambda item: item["name"] == name)

    def move(self, index, objects, place):
        allowed = self.geometry(index, lambda item: item["track"] == objects[place]["track"])
        return self.client.alter(index, place, box=self.box()), lambda *key: key[2] == "moved" and allowed(*key)

    def delete(self, index, objects, place):
        track = objects.pop(place)["track"]
        self.deleted.add((index, track))
        self.set_by_hand.pop((index, track), None)
        return self.client.save(index, objects), self.geometry(index, lambda item: item["track"] == track)

    def keyframe(self, index, objects, place):
        answer = self.client.save(index, keyframe=not self.screen[index]["keyframe"])
        allowed = self.geometry(index, lambda item: item["origin"] == "interpolated")
        return answer, lambda *key: key[2] != "action" and allowed(*key)

    def action(self, index, objects, place):
        track, action = objects[place]["track"], self.random.choice(["Idle", "Cutting", None])
        if action != objects[place]["action"]:
            self.set_by_hand[index, track] = action
        keyframes = [other for other in FRAMES if self.screen[other]["keyframe"]]
        end = next((other for other in keyframes if other > index), 0) if index in keyframes else 0
        answer = self.client.alter(index, place, action=action)
        return answer, lambda at, *rest: rest == (track, "action") and (at == index or index < at < end)

    def range_action(self, index, objects, place):
        track, action, other = (
            objects[place]["track"],
            self.random.choice(["Idle", "Cutting", None]),
            self.random.choice(FRAMES),
        )
        marked = range(min(index, other), max(index, other) + 1)
        self.set_by_hand |= {(at, track): action for at in marked if track in by_track(self.screen[at])}
        return self.client.set_action(
            index, other, place, action
        ), lambda at, *rest: rest == (track, "action") and at in marked

    def phase(self, index, objects, place):
        other = self.random.choice(FRAMES)
        answer = self.client.on_range("phase", index, other, phase=self.random.choice(["Closure", None]))
        return answer, lambda at, track, what: what == "phase" and min(index, other) <= at <= max(index, other)

    def question(self, index, objects, place):
        question = {"question": f"Is it bent {self.random.random()}?", "answer": "no", "about": objects[place]["track"]}
        labels = {"questions": [*self.screen[index]["labels"]["questions"], question]}
        return self.client.save(index, labels=labels), lambda *key: False

    def strike(self, index, objects, place):
        labels = {"struck": [self.random.choice(self.screen[index]["pairs"])["id"]]}
        return self.client.save(index, labels=labels), lambda *key: False

    def reject(self, index, objects, place):
        ids = [proposal["id"] for proposal in self.screen[index]["proposals"]]
        return self.client.save(index, dismiss=ids), lambda *key: False

    def step(self, edit=None, index=None):
        index = self.random.choice(FRAMES) if index is None else index
        objects = [dict(item) for item in self.screen[index]["labels"]["objects"]]
        edits = [self.keyframe, self.phase, self.reject, *[self.draw] * (len(objects) < 3)]
        if objects:
            edits += [self.move, self.move, self.delete, self.action, self.range_action, self.question, self.strike]
        answer, allowed = (edit or self.random.choice(edits))(index, objects, self.random.randrange(len(objects) or 1))
        after = self.look()
        changed = differences(self.screen, after)
        assert [key for key in changed if not allowed(*key)] == []
        assert changed == {(at, each["track"], each["what"]) for each in answer["effects"] for at in each["indices"]}
        for each in answer["effects"]:
            assert each["indices"] == [index] or any(line.startswith(each["text"]) for line in answer["said"])
        self.screen = after
        self.check()
        return answer

    def check(self):
        for index, view in enumerate(self.screen):
            objects = by_track(view)
            assert len(objects) == len(view["labels"]["objects"])
            for question in view["labels"]["questions"]:
                assert question["box"] == objects[question["about"]]["box"]
            for track, item in objects.items():
                assert item["action"] == self.set_by_hand.get((index, track), item["action"])
                if item["origin"] != "interpolated":
                    self.deleted.discard((index, track))
                elif not view["keyframe"]:
                    assert (index, track) not in self.deleted
                    assert item["box"] == pytest.approx(self.interpolated(index, track), abs=0.5001)

    def interpolated(self, index, track):
        keyframes = [at for at in FRAMES if self.screen[at]["keyframe"]]
        start, end = max(at for at in keyframes if at < index), min(at for at in keyframes if at > index)
        between = {at: by_track(self.screen[at]).get(track) for at in range(start, end + 1)}
        fixed = {
            NUMBERS[at]: o["box"]
            for at, o in between.items()
            if at in keyframes or (o and o["origin"] != "interpolated")
        }
        return [np.interp(NUMBERS[index], list(fixed), side) for side in zip(*fixed.values(), strict=True)]


def assert_export_is_screen(screen):
    exported = defaultdict(list)
    for pair in open_dataset("video").pairs():
        if pair.type != "presence":  # those are drawn from a whole split
            exported[pair.frame].append(pair.model_dump(mode="json", exclude={"split"}))
    for number, view in zip(NUMBERS, screen, strict=True):
        shown = [pair for pair in view["pairs"] if pair["id"] not in view["labels"]["struck"]]
        assert exported[number] == [{key: value for key, value in pair.items() if key != "split"} for pair in shown]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits(workspace, seed):
    write_footage(workspace.raw("video"), videos=["case1"], numbers=NUMBERS)
    dataset = build_dataset("video", questions=["all"])
    with open_annotations(workspace.annotations("video"), write=True) as store:
        store.set_proposals(("case1", 5), [Proposal(name="hook", box=(0, 0, 9, 9), confidence=0.7)])
    client = Client(dataset).add_names(tool=["grasper", "hook"], action=["Idle", "Cutting"], phase=["Closure"])
    with client.http:  # one event loop for all requests
        annotator = Annotator(client, seed)
        opening = [(edit, at) for at in (0, FRAMES[-1]) for edit in (*[annotator.draw] * 3, annotator.keyframe)]
        history, answers = [], []
        for edit, index in [*opening, *[(None, None)] * 40]:
            history.append(visible(annotator.screen))
            answers.append(annotator.step(edit, index))
        assert any(len(answer["steps"]) > 1 for answer in answers)
        assert_export_is_screen(annotator.screen)
        restarted = Client(dataset)
        assert visible(map(restarted.view, FRAMES)) == visible(annotator.screen)

        undone = []
        for answer, before in zip(reversed(answers), reversed(history), strict=True):
            undone.append(client.undo(answer))
            changed = [step["index"] for step in answer["steps"]]
            assert visible(map(client.view, changed)) == [before[index] for index in changed]
        assert visible(annotator.look()) == history[0]
        assert list(open_dataset("video").pairs()) == []
        for answer in reversed(undone):
            client.undo(answer)
        assert visible(annotator.look()) == visible(annotator.screen)

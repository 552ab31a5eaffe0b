"""The commands of docs/tutorial.md, on generated videos."""

import json
import re
import shlex
from pathlib import Path

import numpy as np

from tests.data.annotate.client import Client, tool
from tests.data.video import films
from vqla_data import open_dataset
from vqla_data.sample.scenes import film
from vqla_data.sample.tissue import Look

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
TOOLS = {"gallbladder": ("grasper", "hook"), "hernia": ("grasper", "clipper")}
LOOK = Look((480, 384), (128, 48, 30), (232, 180, 88), None, 0.5)


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL))


def record_videos():
    """The videos that the tutorial lists, of three frames each. Gives each procedure's frames in order."""
    draw, frames = np.random.default_rng(0), {name: [] for name in TOOLS}
    for line in blocks("text").splitlines():
        folder = Path(line.split()[0]).parent
        for file in line.split():
            pictures = list(film(draw, LOOK, TOOLS[folder.name], 3))
            pixels = [np.asarray(picture.image) for picture in pictures]
            films.film(folder / Path(file).name, len(pixels), rate=1, paint=pixels.__getitem__)
            frames[folder.name] += pictures
    pictures[0].image.save("frame.jpg")
    return frames


def test_the_tutorial_leads_from_videos_to_the_files_that_its_paper_needs(cli, tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)
    frames = record_videos()

    def draw_boxes(*_):
        """In place of the person at the page."""
        name = command[-1]
        client = Client(open_dataset(name)).add_names(tool=TOOLS[name])
        for index, picture in enumerate(frames[name]):
            client.save(index, [tool(item.name, list(item.box)) for item in picture.objects])

    monkeypatch.setattr("vqla_data.annotate.server.serve_on", draw_boxes)
    for command in map(shlex.split, blocks("sh").splitlines()):
        result = cli(*command)
        assert result.returncode == 0, (command, result.stderr)

    named = re.findall(r"(?:first|results)/[\w/.-]+", TUTORIAL)
    assert len(named) > 6 and [path for path in [*named, "answer.png"] if not Path(path).exists()] == []
    tables = "".join(Path(path).read_text(encoding="utf-8") for path in named if path.endswith(".tex"))
    assert all(rf"\label{{{label}}}" in tables for label in re.findall(r"\\ref\{(.*?)\}", blocks("latex")))
    assert "3-fold cross-validation over 6 videos" in tables and "chole1" not in tables
    assert list(json.loads(Path("results/comparison.json").read_bytes())["methods"]) == ["ft", "cs-vqla", "blind"]

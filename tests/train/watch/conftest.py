import av
import pytest
from PIL import Image

from tests.data.formats.files import put
from tests.train.watch import painted
from vqla_data import Workspace, build_dataset
from vqla_train.runs.runner import run_plan
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets


@pytest.fixture(scope="session")
def painted_run(tmp_path_factory):
    """A run's folder, and the `--method` that loads it."""
    folder, rows = tmp_path_factory.mktemp("painted"), ["image,label,question,answer,x1,y1,x2,y2"]
    for video in (1, 2):
        for frame in range(8):
            name, x, image = list(painted.CHANNELS)[frame % 2], 16 * frame + 5 * video, f"case{video}_{frame}.png"
            Image.fromarray(painted.paint(name, x)).save(put(folder / "source" / image, b""))
            rows += [f"{image},{name},,,{x},20,{x + 30},60", f"{image},,What is the surgical phase?,opening,,,,"]
    workspace, method = Workspace(folder / "workspace"), f"{painted.__file__}:Listing"
    put(folder / "source/a.csv", "\n".join(rows))
    build_dataset("table", folder / "source", "d", workspace, train=["case1"], test=["case2"])
    return run_plan(TrainedModel(make_config({"method": method})), plan_datasets(["d"], workspace), workspace), method


@pytest.fixture(scope="session")
def operation(tmp_path_factory):
    """20 s at 5 frames a second. A hook moves right for 10 s, but for a blink at 5 s; then a grasper rests."""
    path = tmp_path_factory.mktemp("video") / "Jane Roe.mkv"
    with av.open(path, "w") as container:
        container.metadata["title"] = "Jane Roe"
        stream = container.add_stream("libx264", 5, width=painted.WIDTH, height=painted.HEIGHT, options={"crf": "5"})
        for number in range(100):
            name, x = (None if number == 25 else "<b>hook", 2 * number) if number < 50 else ("grasper", 20)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(painted.paint(name, x, number >= 70), "rgb24")))
        container.mux(stream.encode())
    return path

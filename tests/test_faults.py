"""Each writing command, killed at random moments or with the disk full: the old opens, and a rerun completes."""

import multiprocessing
import os
import random
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.data.features.helpers import tiny_resnet
from tests.train.tiny import flags
from tools.benchmarks.extract_frames import write_frames
from vqla_data import build_dataset, extract_features, open_dataset
from vqla_data.features.store import open_features
from vqla_data.sample.layouts import SAMPLES
from vqla_train import load_model, run_sequence

resource = pytest.importorskip("resource", reason="needs POSIX resource limits")
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "sqlite3.connect"}
COMMANDS = {
    "build": "vqla-data build m2cai --source source --name one --train v02 --test v03",
    "export": "vqla-data export one --format coco --out exported",
    "card": "vqla-data card one",
    "sample": "vqla-data sample drawn --frames 1",
    "extract": "vqla-data extract-features two --backbone backbone",
    "sequence": "vqla-train sequence one --method er --out run " + " ".join(flags(backbone="backbone")),
}


def command_in(folder, command, kill_at=None, file_bytes=None):
    """The body of a child process. It dies at the `kill_at`-th thing that it does to a file under `folder`."""
    os.chdir(folder)
    os.environ["VQLA_WORKSPACE"] = "workspace"
    sys.stdout = sys.stderr = open(folder.parent / "output", "w", buffering=1, encoding="utf-8")  # noqa: SIM115
    SAMPLES.update({name: sample._replace(train=sample.train[:1], test=()) for name, sample in SAMPLES.items()})
    events = []

    def watch(event, arguments):
        if event not in FILE_EVENTS or isinstance(arguments[0], int):  # a descriptor may be any file's, as a .pyc's
            return
        writes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if writes and os.path.abspath(str(arguments[0])).startswith(str(folder)):
            events.append(event)
            if len(events) == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    if file_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    sys.argv = command.split()
    try:
        import_module(f"{sys.argv[0].replace('-', '_')}.cli").main()
    finally:
        (folder.parent / "events").write_text(str(len(events)), encoding="utf-8")


def run(*arguments, **faults):
    context = multiprocessing.get_context("forkserver")
    heavy = ["torch._dynamo", "torch.utils.tensorboard", "transformers.models.resnet.modeling_resnet"]
    context.set_forkserver_preload([__name__, "vqla_train.report.run", *heavy])
    child = context.Process(target=command_in, args=arguments, kwargs=faults)
    child.start()
    child.join()
    return child.exitcode


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A folder with a source, a backbone and a workspace; and a function that puts it back as it was."""
    folder = tmp_path_factory.mktemp("faults") / "lab"
    write_frames(folder / "source", ["v01", "v02", "v03"], 8, (80, 60), ".png")
    recipe, workspace = tiny_resnet(folder / "backbone"), folder / "workspace"
    one = build_dataset("m2cai", folder / "source", "one", workspace, train=["v01"], test=["v03"])
    build_dataset("m2cai", folder / "source", "two", workspace, train=["v02"], test=["v03"])
    extract_features([one], recipe)
    run_sequence(["one"], method="blind", out=folder / "old-run", workspace=workspace)
    shutil.copytree(folder, folder.parent / "pristine")

    def reset():
        shutil.rmtree(folder)
        shutil.copytree(folder.parent / "pristine", folder)

    return folder, recipe, reset


def outcome(folder):
    """What the commands make, less the files that hold times."""
    made = (
        "workspace/datasets/*/*",
        "workspace/features/*/*/*.h5",
        "exported/**/*",
        "drawn/**/*",
        "run/predictions/*",
        "run/model/*",
    )
    files = (file.relative_to(folder) for pattern in made for file in folder.glob(pattern) if file.is_file())
    shown = (file for file in files if not any(part.startswith(".") for part in file.parts))
    return {file: None if file.suffix == ".h5" else Path(folder, file).read_bytes() for file in shown}


def assert_the_old_opens(folder, recipe, name):
    one = open_dataset("one", folder / "workspace")
    assert len(list(one.pairs())) == 32
    if name != "build":
        assert len(open_features(one, recipe, "train").rows) == 8
    assert load_model(folder / "old-run").history.stages[0].name == "one"


@pytest.mark.parametrize("name", COMMANDS)
def test_killed_or_out_of_space(lab, name):
    (folder, recipe, reset), command = lab, COMMANDS[name]
    reset()
    assert run(folder, command) == 0, (folder.parent / "output").read_text(encoding="utf-8")
    unbroken, events = outcome(folder), int((folder.parent / "events").read_text(encoding="utf-8"))
    moments = random.Random(0).sample(range(1, events + 1), min(events, int(os.environ.get("VQLA_TEST_KILLS", 3))))
    for fault in [*({"kill_at": moment} for moment in moments), {"file_bytes": 1000}]:
        reset()
        status = run(folder, command, **fault)
        said = (folder.parent / "output").read_text(encoding="utf-8")
        assert status == (-signal.SIGKILL if "kill_at" in fault else 1), (fault, said)
        assert "Traceback" not in said
        assert "kill_at" in fault or "disk space" in said
        assert_the_old_opens(folder, recipe, name)
        assert run(folder, command) == 0, (fault, (folder.parent / "output").read_text(encoding="utf-8"))
        assert outcome(folder) == unbroken, fault

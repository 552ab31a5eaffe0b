import os
import secrets
import socket
import subprocess
import sys
import time
from importlib.util import find_spec

import numpy as np
import pytest

from tests.data.features.helpers import build, stored, tiny_resnet
from tests.train.tiny import NAMES, TINY, generate_stages
from tools.benchmarks.extract_frames import write_frames
from vqla_data import UsageError, VqlaError
from vqla_data.cluster import Cluster
from vqla_data.features import jobs, worker
from vqla_data.features.extract import extract_features
from vqla_data.runtime.ray_jobs import private_head
from vqla_train import compare, load_results

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


@pytest.fixture(scope="module", autouse=True)
def own_token():
    """Otherwise Ray would leave one in the home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        patch.setenv("RAY_worker_niceness", "0")  # or a busy machine starves the workers
        yield


@pytest.fixture(scope="module")
def two_nodes():
    """The address of two Ray nodes on loopback, with one core each."""
    with private_head():
        from ray.cluster_utils import Cluster as Nodes

        nodes = Nodes()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, num_gpus=0, object_store_memory=100 << 20)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes.address
        finally:
            nodes.shutdown()


def test_without_an_address_jobs_run_here():
    assert list(Cluster().map(abs, [-2, 1])) == [(-2, 2), (1, 1)]


@needs_ray
def test_extraction_on_two_nodes_survives_a_killed_worker(two_nodes, tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(jobs, "FEWEST_FRAMES", 1)
    recipe = tiny_resnet(tmp_path / "model")
    frames = write_frames(tmp_path / "source", ["v01", "v02", "v03"], 9, (80, 60), ".png")
    spread, local = build(frames), build(frames, workspace=tmp_path / "local")
    extract_features([local], recipe)
    (log := tmp_path / "log").mkdir()

    def run_and_die_once(job):
        import psutil
        import ray

        from vqla_data.features.worker import run_job

        def after_a_batch(count):
            if job.pictures[0].row.video == "v03" and not (log / "killed").exists():
                (log / "killed").touch()
                psutil.Process().kill()

        (log / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        # Otherwise one quick node may take all these small jobs before the other has started a worker.
        deadline = time.monotonic() + 60
        while len(list(log.glob("node-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        return run_job(job, after_a_batch)

    monkeypatch.setattr(worker, "run_job", run_and_die_once)
    (report,) = extract_features([spread], recipe, ray=two_nodes)
    assert report.computed == 27
    assert sorted(name.partition("-")[0] for name in os.listdir(log)) == ["killed", "node", "node"]
    assert sorted(os.listdir(report.folder)) == ["test.h5", "train.h5"]
    for split in ("train", "test"):
        np.testing.assert_array_equal(stored(spread, recipe, split), stored(local, recipe, split))


@needs_ray
def test_a_comparison_on_two_nodes_survives_a_killed_worker(two_nodes, tmp_path, workspace, monkeypatch):
    generate_stages(workspace)
    killed = tmp_path / "killed"

    def run_and_die_once(job):
        import psutil

        from vqla_train.engine import loop
        from vqla_train.workflows.compare import run_job

        save = loop.Progress.save

        def save_and_die(progress, path, *more):
            save(progress, path, *more)
            if job.label == "lwf" and path.parent.name == "1" and not killed.exists():
                killed.touch()
                psutil.Process().kill()

        loop.Progress.save = save_and_die
        return run_job(job)

    local, _ = compare(NAMES[:2], ["ft", "lwf"], settings=TINY, out=tmp_path / "local")
    monkeypatch.setattr("vqla_train.workflows.compare.run_job", run_and_die_once)
    spread, _ = compare(NAMES[:2], ["ft", "lwf"], settings=TINY, out=tmp_path / "spread", ray=two_nodes)
    assert killed.exists()
    for run in ("ft-seed0", "lwf-seed0"):
        # A job has one thread, so its sums may round otherwise than on all of this machine's.
        expected = [pytest.approx(stage.losses, rel=1e-3) for stage in load_results(local / run).stages]
        assert [stage.losses for stage in load_results(spread / run).stages] == expected


@needs_ray
def test_faults_on_a_cluster_are_one_sentence(two_nodes):
    def refuse(job):
        raise UsageError(f"Not {job}.")

    with Cluster(two_nodes) as cluster:
        with pytest.raises(UsageError, match=r"^Not 1\.$"):
            list(cluster.map(refuse, [1]))
        with pytest.raises(VqlaError, match="has no GPU"):
            list(cluster.map(refuse, [1], gpu=True))
        with pytest.raises(VqlaError, match="Ray lost a job"):
            list(cluster.map(lambda job: os._exit(job), [1]))


@needs_ray
def test_a_local_cluster_is_private_and_has_no_dashboard_process():
    script = """
from vqla_data.cluster import Cluster
with Cluster("local") as cluster:
    print(sorted(cluster.map(lambda job: 2 * job, [1, 2])))
    import psutil, ray
    print([node["NodeManagerAddress"] for node in ray.nodes()])
    print(any(part.endswith("dashboard.py") for child in psutil.Process().children() for part in child.cmdline()))
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines == ["[(1, 2), (2, 4)]", "['127.0.0.1']", "False"]


@needs_ray
def test_a_wrong_address_is_refused():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with (
            pytest.raises(VqlaError, match="No Ray cluster"),
            Cluster("{}:{}".format(*unanswered.getsockname())) as cluster,
        ):
            list(cluster.map(abs, [1]))

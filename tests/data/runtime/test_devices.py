import pytest
import torch

from vqla_data import UsageError, VqlaError
from vqla_data.runtime import devices


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), "float16"), ((8, 6), "bfloat16"), ((9, 0), "bfloat16")])
def test_precision_follows_the_gpu(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert devices.autocast_dtype(torch.device("cuda")) is getattr(torch, dtype)


@pytest.mark.parametrize(
    ("capability", "built", "usable"),
    [
        ((6, 1), ["sm_75", "sm_80", "compute_120"], False),
        ((12, 0), ["sm_80", "sm_90"], False),
        ((8, 0), ["sm_86"], False),
        ((8, 9), ["sm_86"], True),
        ((12, 0), ["sm_90", "compute_90"], True),
        ((10, 0), ["sm_100"], True),
        ((9, 4), ["gfx942"], True),
    ],
)
def test_a_gpu_without_kernels_is_named(monkeypatch, capability, built, usable):
    gpu = {"is_available": True, "device_count": 1, "get_device_name": "GPU X", "get_arch_list": built}
    for name, value in (gpu | {"get_device_capability": capability}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *device, value=value: value)
    assert devices.pick_device().type == ("cuda" if usable else "cpu")
    if not usable:
        with pytest.raises(VqlaError, match="no kernels for the GPU X"):
            devices.pick_device("cuda")


def test_device_faults():
    with pytest.raises(UsageError, match="no device"):
        devices.pick_device("gpu")
    with pytest.raises(VqlaError, match="no CUDA GPU number 99"):
        devices.pick_device("cuda:99")
    with pytest.raises(VqlaError, match=r"out of memory; wait\.$"), devices.out_of_memory("wait"):
        raise torch.OutOfMemoryError

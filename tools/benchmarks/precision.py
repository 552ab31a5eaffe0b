"""Whether training in bf16 moves the scores beyond the spread of seeds.

    python -m tools.benchmarks.precision chole-a chole-b chole-c

A CPU without bf16 emulates it: autocast picks the same types, and each matrix product is summed in fp32 and rounded
to bf16, as the hardware does.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from vqla_data.runtime.devices import autocast_dtype, pick_device
from vqla_train import load_results, run_sequence

SCORES = ("accuracy", "miou", "grounded_accuracy")
PRODUCTS = {"linear", "matmul", "__matmul__", "mm", "bmm"}


class _RoundedProducts(TorchFunctionMode):
    """PyTorch's own bf16 products are many times slower on such a CPU. The casts round the gradients too."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ not in PRODUCTS or kwargs or not torch.is_autocast_enabled("cpu"):
            return func(*args, **kwargs or {})
        with torch.autocast("cpu", enabled=False):
            return func(*(tensor if tensor is None else tensor.bfloat16().float() for tensor in args)).bfloat16()


@contextmanager
def emulated_bf16() -> Iterator[None]:
    with patch("vqla_train.engine.gradient.autocast_dtype", return_value=torch.bfloat16), _RoundedProducts():
        yield


def _scores(names: Sequence[str], **settings: Any) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        return load_results(run_sequence(names, settings, out=f"{folder}/run")).final.average


def run(names: Sequence[str], method: str, preset: str, seeds: int) -> dict[str, Any]:
    native = autocast_dtype(pick_device()) == torch.bfloat16
    found: dict[str, Any] = {"bf16_is": "native" if native else "emulated"}
    for label, precision in (("fp32", "fp32"), ("bf16", "auto")):
        with emulated_bf16() if label == "bf16" and not native else nullcontext():
            runs = [
                _scores(names, method=method, preset=preset, seed=seed, precision=precision) for seed in range(seeds)
            ]
        by_score = {score: [one[score] for one in runs] for score in SCORES}
        found[label] = {
            score: {"mean": statistics.mean(values), "deviation": statistics.stdev(values), "seeds": values}
            for score, values in by_score.items()
        }
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", help="Datasets in the workspace that VQLA_WORKSPACE names.")
    parser.add_argument("--method", default="cs-vqla")
    parser.add_argument("--preset", default="small")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 101), metavar="N")
    print(json.dumps(run(**vars(parser.parse_args())), indent=2))

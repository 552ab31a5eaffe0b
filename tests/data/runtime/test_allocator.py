import platform
import subprocess
import sys

import pytest

COUNT_FAULTS = """
import resource, sys
from vqla_data.runtime.allocator import reuse_freed_memory
if sys.argv[1] == "reuse":
    reuse_freed_memory()
def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    blocks = [b"x" * (20 << 20) for _ in range(5)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
faults()
print(faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_blocks_are_not_faulted_in_again():
    def faults(mode):
        return int(subprocess.run([sys.executable, "-c", COUNT_FAULTS, mode], capture_output=True, check=True).stdout)

    assert faults("reuse") < faults("plain") / 10

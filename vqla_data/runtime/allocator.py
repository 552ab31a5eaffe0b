"""Process-wide settings of memory management, which the command line makes and a library call never does."""

import atexit
import gc
import platform
from functools import cache

# The options' numbers in glibc's <malloc.h>; mallopt(3) describes them.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
MEGABYTE = 1 << 20


@cache
def reuse_freed_memory() -> None:
    """For the rest of the process, keep blocks of up to 256 MB on the heap, and up to 2 GB unused at its end.

    By default glibc gives each large tensor back to the kernel, which then faults in and clears every page of the next
    one. That costs a network on a CPU up to a fifth of its time.
    """
    if platform.libc_ver()[0] == "glibc":
        import ctypes

        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * MEGABYTE)  # before 2.35, glibc refuses more
        mallopt(M_MMAP_THRESHOLD, 256 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 2047 * MEGABYTE)
        mallopt(M_TOP_PAD, 64 * MEGABYTE)


@cache
def collect_garbage_rarely() -> None:
    """For the rest of the process, look for reference cycles after 20,000 new objects, and not at all on exit.

    Importing PyTorch makes hundreds of thousands of objects that live to the end. By default Python searches them for
    cycles again and again.
    """
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)

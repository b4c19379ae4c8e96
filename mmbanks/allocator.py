"""Keeps in the process what a CPU would otherwise make anew at every step."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks instead of returning them to the system.

    A network frees and allocates the same large tensors at every step, and on a CPU the page
    faults of fresh memory cost more than the arithmetic of most layers. This affects the whole
    process, so commands call it and library code does not.
    """
    if platform.libc_ver()[0] == 'glibc':
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def release_freed_memory() -> None:
    """Return the free pages that small, lasting blocks have stranded in the middle of the heap."""
    if platform.libc_ver()[0] == 'glibc':
        ctypes.CDLL(None).malloc_trim(0)


def keep_compiled_kernels() -> None:
    """Let oneDNN remember the kernels of many input shapes; by default it holds those of a few.

    It reads this when the process runs its first network.
    """
    for name in ('ONEDNN_PRIMITIVE_CACHE_CAPACITY', 'LRU_CACHE_CAPACITY'):
        os.environ.setdefault(name, '16384')

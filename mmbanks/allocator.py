"""Keeps freed memory in the process."""

import ctypes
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

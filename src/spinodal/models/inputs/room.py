"""Refusing a file that declares more than fits in memory, before any of it is unpacked."""

import resource

import psutil

from spinodal.core import cgroups


def room() -> int:
    """Count the bytes that are free, within this process's own limits."""
    limits = [psutil.virtual_memory().available, *cgroups.memory_limits()]
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(addresses - psutil.Process().memory_info().vms)
    return min(limits)


def check_room(needed: float, verb: str = "declares data that need") -> None:
    if needed > (free := room()):
        raise ValueError(
            f"{verb} {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB are free. "
            "Save a part of it, or use a larger machine."
        )

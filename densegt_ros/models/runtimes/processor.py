"""The processor that networks run on."""

import os

import psutil
from llvmlite import binding


def processor() -> tuple[str, ...]:
    """All that decides which instructions a runtime uses."""
    features = binding.get_host_cpu_features().flatten()
    return binding.get_host_cpu_name(), features, os.environ.get("ONEDNN_MAX_CPU_ISA", "")


def processor_name() -> str:
    """Such as "znver3, 2 cores, no VNNI"."""
    features = binding.get_host_cpu_features()
    has_vnni = features.get("avx512vnni") or features.get("avxvnni")
    return f"{binding.get_host_cpu_name()}, {usable_cores()} cores, {'with' if has_vnni else 'no'} VNNI"


def usable_cores() -> int:
    """A core's second thread adds nothing to a matrix product."""
    allowed = len(os.sched_getaffinity(0))
    return min(allowed, psutil.cpu_count(logical=False) or allowed)

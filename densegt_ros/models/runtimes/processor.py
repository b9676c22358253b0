"""The processor that networks run on."""

import os

import psutil
from llvmlite import binding


def processor() -> tuple[str, ...]:
    """All that decides which instructions a runtime uses."""
    features = binding.get_host_cpu_features().flatten()
    return binding.get_host_cpu_name(), features, os.environ.get("ONEDNN_MAX_CPU_ISA", "")


def usable_cores() -> int:
    """A core's second thread adds nothing to a matrix product."""
    allowed = len(os.sched_getaffinity(0))
    return min(allowed, psutil.cpu_count(logical=False) or allowed)

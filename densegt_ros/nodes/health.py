"""Counts what arrives and leaves, and says why when nothing does."""

import time
from collections import defaultdict, deque
from typing import Any

import numpy as np

from densegt_ros.messages.codec import header, make
from densegt_ros.nodes.topics import Input

DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
WINDOW_S = 3.0
OK, WARN, ERROR = 0, 1, 2


class Health:
    def __init__(self, node: Any, inputs: dict[str, Input]) -> None:
        self._node, self._inputs = node, inputs
        self._started_s = time.monotonic()
        self._times: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=400))
        self._stamps: dict[str, int] = {}
        self._latencies_s: deque[float] = deque(maxlen=90)
        self._last_refusal, self._has_pose = "", False
        self.dropped = self.malformed = 0

    def received(self, role: str, stamp: int = 0) -> None:
        self._times[role].append(time.monotonic())
        self._stamps[role] = stamp

    def paired(self, count: int) -> None:
        self._times["pairs"].extend([time.monotonic()] * count)

    def refused(self, why: str) -> None:
        self.malformed += 1
        self._last_refusal = why
        self.received("refusals")
        self._node.get_logger().error(f"Dropped a frame: {why}", throttle_duration_sec=5)

    def finished(self, latency_s: float, has_pose: bool) -> None:
        self.received("output")
        self._latencies_s.append(latency_s)
        self._has_pose = has_pose

    def is_arriving(self, role: str) -> bool:
        return bool(self._times[role]) and time.monotonic() - self._times[role][-1] < WINDOW_S

    def _rate_hz(self, role: str) -> float:
        now = time.monotonic()
        return sum(now - each < WINDOW_S for each in list(self._times[role])) / min(WINDOW_S, now - self._started_s)

    def _trouble(self, depth_only: bool) -> str | None:
        if self.is_arriving("output") or time.monotonic() - self._started_s < WINDOW_S:
            return None
        images = ["depth"] if depth_only else ["colour", "depth"]
        missing = [role for role in images if not self.is_arriving(role)]
        missing += [f"{images[0]} info"] * (f"{images[0]} info" not in self._stamps)
        if missing:
            return " ".join(map(self._silence, missing))
        if not self.is_arriving("pairs"):
            gap_ms = abs(self._stamps["colour"] - self._stamps["depth"]) / 1e6
            return (
                f"Colour ({self._rate_hz('colour'):.0f} Hz) and depth ({self._rate_hz('depth'):.0f} Hz) never pair: "
                f"their stamps are {gap_ms:.0f} ms apart. Turn on the driver's "
                "synchronisation, so that both are stamped by one clock."
            )
        return self._last_refusal if self.is_arriving("refusals") else None

    def _silence(self, role: str) -> str:
        source = self._inputs[role]
        if source.is_published:
            return f"No {role} arrives on {source.name}, though it has a publisher; check the camera and the network."
        kind = source.choices[0].type
        others = [
            name for name, types in self._node.get_topic_names_and_types() if kind in types and "densegt/" not in name
        ]
        hint = f" to one of {', '.join(others)}" if others else ""
        return f"No {role}: nothing publishes {source.name}; start the camera, or remap that topic{hint}."

    def report(self, problems: list[str], depth_only: bool) -> Any:
        """Log whatever is wrong, and return it with the figures as a DiagnosticArray."""
        trouble = self._trouble(depth_only)
        problems = problems + [self._last_refusal] * self.is_arriving("refusals")
        if message := trouble or " ".join(problems):
            self._node.get_logger().warning(message, throttle_duration_sec=10)
        latencies_ms = 1000 * np.array(list(self._latencies_s) or [0])
        values = {f"{role} rate (Hz)": f"{self._rate_hz(role):.1f}" for role in ("colour", "depth", "output")}
        values |= {
            f"latency, {name} (ms)": f"{np.percentile(latencies_ms, q):.0f}"
            for name, q in (("median", 50), ("95%", 95))
        }
        values |= {
            "dropped": str(self.dropped),
            "malformed": str(self.malformed),
            "poses": "yes" if self._has_pose else "no",
        }
        status = {
            "level": ERROR if trouble else WARN if problems else OK,
            "name": self._node.get_fully_qualified_name(),
            "message": message or ("Running" if self.is_arriving("output") else "Waiting for frames"),
            "hardware_id": self._inputs["depth"].name,
            "values": [{"key": key, "value": value} for key, value in values.items()],
        }
        return make(DIAGNOSTICS, header=header(self._node.get_clock().now().nanoseconds, ""), status=[status])

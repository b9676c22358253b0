"""Starting and stopping a node's process."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException

from densegt_ros.nodes.parameters import with_parameter_names
from densegt_ros.util.errors import DensegtError

# The frame loop lets go of Python's lock many times a frame, and waits up to this long to have it back.
SWITCH_S = 0.001


def run(make_node: Callable[[], Any]) -> None:
    """Spin until Ctrl-C, which is a normal exit. A user's mistake ends in a message and a non-zero status."""
    sys.setswitchinterval(SWITCH_S)
    rclpy.init()
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            _spin(make_node())
    except (DensegtError, OSError) as error:
        rclpy.logging.get_logger(Path(sys.argv[0]).name).fatal(with_parameter_names(str(error)))
        sys.exit(1)
    except Exception:
        # Shutting down under a callback makes its next call into ROS fail.
        if rclpy.ok():
            raise
    finally:
        rclpy.try_shutdown()


def _spin(node: Any) -> None:
    try:
        rclpy.spin(node)
    finally:
        # A second Ctrl-C, which `ros2 launch` sends, must not cut a bag short.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        node.destroy_node()


def steady_timer(node: Any, period_s: float, callback: Callable[[], None]) -> Any:
    """A timer that keeps going when simulated time stands still or jumps."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

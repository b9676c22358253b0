"""Starting and stopping a node's process."""

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException

from densegt_ros.errors import DensegtError


def run(make_node: Callable[[], Any]) -> None:
    """Spin until Ctrl-C, which is a normal exit. A user's mistake ends in a message and a non-zero status."""
    rclpy.init()
    node, status = None, 0
    try:
        node = make_node()
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except (DensegtError, OSError) as error:
        rclpy.logging.get_logger(Path(sys.argv[0]).name).fatal(str(error))
        status = 1
    except Exception:
        # Shutting down under a callback makes its next call into ROS fail.
        if rclpy.ok():
            raise
    finally:
        # A second Ctrl-C, which `ros2 launch` sends, must not cut a bag short.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if node:
            node.destroy_node()
        rclpy.try_shutdown()
    sys.exit(status)


def steady_timer(node: Any, period_s: float, callback: Callable[[], None]) -> Any:
    """A timer that keeps going when simulated time stands still or jumps."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

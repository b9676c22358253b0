"""Moving depth from its own camera into the colour camera."""

import numpy as np

from densegt_ros.core.camera import Camera
from densegt_ros.util.jit import kernel

_GAPLESS_SCALE = 0.92
_MOST_COLUMNS = 640


def register_depth(depth_m: np.ndarray, source: Camera, colour: Camera, source_to_colour: np.ndarray) -> np.ndarray:
    """Depth as `colour` sees it, at a size whose pixels are a little larger than the source's, so no gaps open."""
    density = min(source.fx / colour.fx, source.fy / colour.fy)
    scale = min(_GAPLESS_SCALE * density, 1, _MOST_COLUMNS / colour.width)
    width = max(round(colour.width * scale), 1)
    height = max(round(colour.height * scale), 1)
    target = colour.resized((width, height))
    seen = target.reproject(source, depth_m, source_to_colour)
    return _nearest(seen.ravel(), target.height, target.width)


@kernel
def _nearest(seen: np.ndarray, height: int, width: int) -> np.ndarray:
    """`seen` is x, y and depth for each pixel in turn."""
    depth_m = np.zeros(height * width, np.float32)
    half = np.float32(0.5)
    for pixel in range(len(seen) // 3):
        x = seen[3 * pixel] + half
        y = seen[3 * pixel + 1] + half
        z = seen[3 * pixel + 2]
        if (x >= 0) & (x < np.float32(width)) & (y >= 0) & (y < np.float32(height)):
            # Unsigned, it is not checked for counting from the end.
            place = np.uint64(np.int32(y) * width + np.int32(x))
            known = depth_m[place]
            depth_m[place] = min(z, known) if known > 0 else z
    return depth_m.reshape(height, width)

"""Points the ROS wheels' CMake files at this environment's Python and NumPy headers, and not their builder's."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

for file in Path(sys.prefix, "share").rglob("*.cmake"):
    text = file.read_text()
    if "/opt/python/cp" in text:
        text = re.sub(r'/opt/python/cp[^;"]*/numpy/[^;"]*', lambda _: np.get_include(), text)
        file.write_text(re.sub(r'/opt/python/cp[^;"]*/include/[^;"]*', lambda _: sysconfig.get_path("include"), text))

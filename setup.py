"""For pip, which installs everything except the ROS nodes. colcon uses CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

HERE = Path(__file__).parent
MANIFEST = ElementTree.parse(HERE / "package.xml")

setup(
    name="densegt_ros",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    # It runs on a robot's own Python: 3.12 with ROS 2 Jazzy, and 3.10 on a Jetson or with Humble.
    python_requires=">=3.10",
    packages=find_packages(include=["densegt_ros*"]),
    package_data={"": ["*.html", "page/*", "data/*", "presets/*", "weights/*", "pieces/*", "msg/*.msg"]},
    entry_points={"console_scripts": ["densegt = densegt_ros.cli:main"]},
    install_requires=[
        "av>=14",
        "filelock>=3.13",
        "huggingface_hub>=0.30",
        "isal>=1.6",
        "jinja2>=3.1",
        "lzfse>=0.4.2",
        "mcap>=1.2",
        "ml_dtypes>=0.5",
        "numba>=0.60",
        "numpy>=1.26",
        "onnx>=1.16",
        "onnxruntime>=1.20",
        "opencv-python-headless>=4.10",
        "OpenEXR>=3.4",
        "openvino>=2026.0",
        "pillow>=10",
        "platformdirs>=4",
        "psutil>=5.9",
        "pycocotools>=2.0.8",
        "pydantic>=2.7",
        "PyMaxflow>=1.3",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.11",
        "shapely>=2.1",
        "transforms3d>=0.4.2",
        "typer>=0.15",
        "zstandard>=0.22",
    ],
    extras_require={
        "cluster": ["distributed>=2024.8"],
        "full": [
            "flask>=3.1",
            "open3d>=0.19; platform_machine == 'x86_64'",
            "timm>=1",
            "torch>=2.5",
            "torchvision>=0.20",
            "transformers>=5",
            "trimesh>=4.6",
            "waitress>=3.0.1",
        ],
        "test": [
            "hypothesis",
            "import-linter>=2.18",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
            "supervision",
            "types-PyYAML",
        ],
    },
)

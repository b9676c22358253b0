SHELL := bash
PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
# The tests' gigabytes of libraries are installed by uv, which is faster than pip.
INSTALLER ?= pip
INSTALL = $(if $(filter uv,$(INSTALLER)),$(UV),$(BIN)/pip install --quiet)
UV := $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python
INPUT ?=

# Their metadata leaves several dependencies out, so every one is named.
ROS_WHEELS := rclpy[fastrtps] sensor-msgs visualization-msgs nav-msgs std-srvs diagnostic-msgs \
	rosidl-default-generators rosidl-core-generators python-cmake-module ament-package ament-cmake \
	ament-cmake-include-directories ament-cmake-export-include-directories ament-cmake-ros \
	ament-cmake-gmock ament-cmake-gtest ament-cmake-pytest
# Open3D's libraries, the web page's browser, and cv_bridge to hold the decoders against.
DEBIAN_PACKAGES := build-essential cmake libusb-1.0-0 libgl1 libegl1 libgomp1 chromium python3-cv-bridge \
	python3-sensor-msgs python3-opencv

.PHONY: install demo ros lint test tests-without-ros in-spare-time system-packages

install: $(VENV)/.full

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv

# Python compiles the few modules that are used, as they are first imported.
$(VENV)/.light: setup.py | $(BIN)/$(INSTALLER)
	$(INSTALL) --no-compile --editable .
	touch $@

$(VENV)/.full: setup.py | $(BIN)/$(INSTALLER)
	$(INSTALL) --editable '.[full]'
	touch $@ $(VENV)/.light

# Passed through the environment, so that a path with spaces or quotes stays one path.
demo: export DEMO_INPUT := $(value INPUT)
demo: $(VENV)/.light
	@$(BIN)/python -m densegt_ros demo $${DEMO_INPUT:+"$$DEMO_INPUT"} --output demo

$(VENV)/.ros: $(VENV)/.light
	$(INSTALL) colcon-common-extensions $(ROS_WHEELS:%='ros-jazzy-%')
	$(BIN)/python scripts/fix_ros_wheels.py
	touch $@

ros: $(VENV)/.ros
	source $(BIN)/activate && AMENT_PREFIX_PATH=$(VENV) CMAKE_PREFIX_PATH=$(VENV) \
		colcon build --symlink-install --base-paths . test/ros_interfaces --event-handlers desktop_notification-
	@echo "To run the nodes: source .venv/bin/activate && source install/local_setup.bash"

# Datumaro reads the CVAT export. It is kept apart, as it would hold OpenCV and NumPy back from what users get.
$(VENV)/.test: $(VENV)/.full | $(BIN)/uv
	$(UV) --editable '.[cluster,test]'
	$(UV) --upgrade --target $(VENV)/datumaro datumaro
	touch $@

system-packages:
	@dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1 || { sudo=$$([ $$EUID = 0 ] || echo sudo); $$sudo apt-get update -qq && \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(DEBIAN_PACKAGES); }

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

# The tests import few of the installed modules, so each is compiled on first use and kept.
test: export INSTALLER := uv
test: export PYTHONDONTWRITEBYTECODE :=
# Steps that do not touch each other's files run side by side. The nodes' tests need an idle machine.
test:
	@# PyMaxflow is compiled, so its install cannot run beside the install of the compiler.
	@command -v c++ >/dev/null || $(MAKE) system-packages
	$(MAKE) --jobs 2 --output-sync system-packages $(VENV)/.test
	$(MAKE) $(VENV)/.ros
	$(MAKE) --jobs 2 --output-sync tests-without-ros in-spare-time
	source $(BIN)/activate && source install/local_setup.bash && python -m pytest $(ARGS) test/nodes

tests-without-ros:
	source $(BIN)/activate && python -m pytest $(ARGS) --numprocesses 2 --dist loadfile --ignore test/nodes

in-spare-time:
	nice -n 19 $(MAKE) --jobs 1 lint ros

"""Starts the processes that a launch file describes, on machines whose ROS has no `launch`."""

import os
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_package_prefix, get_package_share_directory


@dataclass
class Scope:
    variables: dict
    arguments: list = field(default_factory=list)
    environment: dict = field(default_factory=dict)
    namespace: str = ""

    def expand(self, text):
        while found := re.search(r"\$\(([^()]*)\)", text):
            name, *words = shlex.split(found[1])
            value = {
                "var": lambda key: self.variables[key],
                "env": os.environ.get,
                "equals": lambda a, b: str(a == b).lower(),
                "find-pkg-share": get_package_share_directory,
            }[name](*words)
            text = text.replace(found[0], value)
        return text

    def inner(self):
        return replace(self, arguments=list(self.arguments), environment=dict(self.environment))


def _walk(parent, scope):
    for element in parent:
        if scope.expand(element.get("if", "true")) != "true" or scope.expand(element.get("unless", "false")) == "true":
            continue
        a = {key: scope.expand(value) for key, value in element.attrib.items() if key != "description"}
        match element.tag:
            case "arg" if "value" not in a:
                scope.variables.setdefault(a["name"], a.get("default"))
            case "let" | "arg":
                scope.variables[a["name"]] = a["value"]
            case "group":
                yield from _walk(element, scope if a.get("scoped") == "false" else scope.inner())
            case "include":
                yield from _walk([*element, *ElementTree.parse(a["file"]).getroot()], scope)
            case "push_ros_namespace":
                scope.namespace = a["namespace"]
            case "set_remap" | "remap":
                scope.arguments += ["-r", f"{a['from']}:={a['to']}"]
            case "param" if "from" in a:
                scope.arguments += ["--params-file", a["from"]]
            case "set_parameter" | "param":
                scope.arguments += [
                    "-p",
                    f"{a['name']}:=" + (f"'{a['value']}'" if a.get("type") == "str" else a["value"]),
                ]
            case "set_env" | "env":
                scope.environment[a["name"]] = a["value"]
            case "node":
                own = scope.inner()
                list(_walk(element, own))
                program = Path(get_package_prefix(a["pkg"]), "lib", a["pkg"], a["exec"])
                names = ["-r", f"__node:={a['name']}", "-r", f"__ns:=/{a.get('namespace', scope.namespace)}"]
                yield a["name"], [program, "--ros-args", *names, *own.arguments], own.environment
            case _:
                raise NotImplementedError(element.tag)


def commands(name, **arguments):
    root = ElementTree.parse(Path(get_package_share_directory("densegt_ros"), "launch", name)).getroot()
    return list(_walk(root, Scope({key: str(value) for key, value in arguments.items()})))


@contextmanager
def launched(name, folder, **arguments):
    """The processes by node name, each logging to `folder`. On leaving they get Ctrl-C, and must exit cleanly."""
    processes = {}
    try:
        for node, command, environment in commands(name, **arguments):
            with (folder / f"{node}.log").open("wb") as log:
                processes[node] = subprocess.Popen(
                    command, env=os.environ | environment, cwd=folder, stdout=log, stderr=log
                )
        yield processes
    finally:
        for process in processes.values():
            process.send_signal(signal.SIGINT)
        for node, process in processes.items():
            try:
                process.wait(60)
            finally:
                process.kill()
                print((folder / f"{node}.log").read_text())
    assert {node: process.returncode for node, process in processes.items()} == dict.fromkeys(processes, 0)

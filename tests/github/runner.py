"""Runs the shell steps of action.yml. Only the download by pip is a stand-in."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import yaml

from tests.render.test_ci_formats import annotations
from tests.support import NO_INDEX, ROOT
from tests.support.programs import program

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Runner:
    folder: Path
    github: object

    def __post_init__(self):
        self.workspace, self.temp = self.folder / "workspace", self.folder / "temp"
        self.workspace.mkdir(parents=True)
        self.temp.mkdir()
        (self.folder / "pip.py").write_text("import sys; print('pip', *sys.argv[1:])")
        # Like a Python of setup-python that is not where it was built for, it needs its lib folder.
        library = self.folder / "lib"
        loader = f'import os; "{library}" in os.getenv("LD_LIBRARY_PATH", "") or os._exit(127)'
        paths = "\\n".join(map(str, [self.folder, ROOT, sysconfig.get_path("purelib")]))
        script = f"""
            {sys.executable} "$@" --without-pip
            cd reviewbot-action
            ln -s {sysconfig.get_path("scripts")}/ruff bin
            cd lib/*/site-packages && printf '{paths}' > installed.pth
        """
        program(self.folder / "own", "python", script)
        needy = f"""
            test "$LD_LIBRARY_PATH" = {library}:/opt/cuda || exit 127
            {script}
            echo '{loader}' > loader.pth
        """
        program(self.folder / "bin", "python", needy)

    def run(self, name, event, *, may="write", env=None, **inputs):
        event_file, summary = self.folder / "event.json", self.folder / "summary.md"
        event_file.write_text(json.dumps(event))
        summary.write_text("")
        set_up = str(self.folder / "bin/python")
        values = {
            **{f"inputs.{key}": each["default"] for key, each in ACTION["inputs"].items()},
            **{f"inputs.{key.replace('_', '-')}": value for key, value in inputs.items()},
            "inputs.token": self.github.actions_token(contents="read", pull_requests=may),
            "steps.python.outputs.python-path": "" if "python" in inputs else set_up,
            "inputs.ai-key != ''": "true" if inputs.get("ai_key") else "false",
            "runner.temp": str(self.temp),
        }

        def expand(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: values[match[1]], text)

        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(self.workspace),  # as a job that tests the change might set it
            "LD_LIBRARY_PATH": "/opt/cuda",
            "no_proxy": "127.0.0.1",
            **NO_INDEX,
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.github.url,
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_STEP_SUMMARY": str(summary),
            **(env or {}),
        }
        log = ""
        for step in (each for each in ACTION["runs"]["steps"] if "run" in each):
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step["run"])],
                cwd=expand(step.get("working-directory", str(self.workspace))),
                env=environment | {key: expand(text) for key, text in step["env"].items()},
                capture_output=True,
                text=True,
            )
            log += done.stdout + done.stderr
            if done.returncode:
                break
        assert values["inputs.token"] not in log
        heeded = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
        shown = {properties["title"]: text for _, properties, text in annotations(heeded)}
        text = summary.read_text("utf-8")
        return SimpleNamespace(status=done.returncode, log=log, shown=shown, summary=text)


def event_of(pull):
    return {"repository": pull.repository.described(), "pull_request": pull.described()}

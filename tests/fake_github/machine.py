"""A stand-in for an Actions runner, which really runs a workflow's shell steps."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from fixtures.build import git


def expand(text, contexts):
    """Only `context.name`, with an optional `|| 'default'`."""

    def value(match):
        parts = re.fullmatch(r"(\w+)\.(\w+)(?: \|\| '(.*)')?", match[1])
        return contexts[parts[1]].get(parts[2]) or parts[3] or ""

    return re.sub(r"\$\{\{ (.*?) \}\}", value, str(text))


@dataclass
class Machine:
    folder: Path
    environment: dict = field(default_factory=dict)  # the runner's own
    log: str = ""

    def __call__(self, run):
        workspace, temp = (self.folder / str(run.id) / name for name in ("workspace", "temp"))
        workspace.mkdir(parents=True)
        temp.mkdir()
        [job] = run.workflow["jobs"].values()
        contexts = {
            "inputs": run.inputs,
            "vars": run.repository.variables,
            "runner": {"temp": str(temp)},
        }

        def expanded(table):
            return {name: expand(value, contexts) for name, value in table.items()}

        contexts["env"] = expanded(job.get("env", {}))
        own = {"GITHUB_WORKSPACE": str(workspace), "RUNNER_TEMP": str(temp)}
        environment = {"PATH": os.environ["PATH"], **own, **self.environment, **contexts["env"]}
        has_failed = False
        for step in job["steps"]:
            if not {None: not has_failed, "failure() || cancelled()": has_failed}[step.get("if")]:
                continue
            if "uses" in step:
                action = _ACTIONS[step["uses"].partition("@")[0]]
                action(run, workspace, expanded(step["with"]))
                continue
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=workspace / expand(step.get("working-directory", ""), contexts),
                env=environment | expanded(step.get("env", {})),
                capture_output=True,
                text=True,
            )
            self.log += done.stdout + done.stderr
            conclusion = "failure" if done.returncode else "success"
            run.steps.append({"name": step["name"], "conclusion": conclusion})
            has_failed |= bool(done.returncode)
        run.end("failure" if has_failed else "success")


def _checkout(run, workspace, inputs):
    clone, depth = workspace / inputs["path"], int(inputs.get("fetch-depth", 1))
    git(workspace, "init", "--quiet", str(clone))
    wanted = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
    git(clone, "fetch", "--quiet", run.repository.path.as_uri(), inputs["ref"], *wanted)
    git(clone, "checkout", "--quiet", inputs["ref"])


def _upload(run, workspace, inputs):
    file = workspace / inputs["path"]
    run.upload(inputs["name"], {file.name: file.read_bytes()})


_ACTIONS = {"actions/checkout": _checkout, "actions/upload-artifact": _upload}

"""Stand-ins for programs, and marks that skip a test and name the program that it lacks."""

import shutil

import pytest

from reviewbot.errors import ReviewError
from reviewbot.runs.sandbox import Sandbox

BWRAP_DENIED = "needs a kernel that lets bwrap make namespaces"


def _why_no_sandbox():
    if not shutil.which("bwrap"):
        return "needs the program bwrap: install the package `bubblewrap`"
    try:
        Sandbox()
    except ReviewError:
        return BWRAP_DENIED
    return ""


_NO_SANDBOX = _why_no_sandbox()
needs_bwrap = pytest.mark.skipif(bool(_NO_SANDBOX), reason=_NO_SANDBOX)
needs_actionlint = pytest.mark.skipif(
    not shutil.which("actionlint"),
    reason="needs the program actionlint: install it from conda-forge, or with `go install`",
)


def program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)

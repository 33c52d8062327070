"""Marks for tests that need a program, which skip and name it where it is missing."""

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

"""Marks for tests that need a program, which skip and name it where it is missing."""

import shutil

import pytest

from reviewbot.errors import ReviewError
from reviewbot.runs.sandbox import Sandbox


def _bwrap_works():
    try:
        Sandbox()
    except ReviewError:
        return False
    return True


needs_bwrap = pytest.mark.skipif(not _bwrap_works(), reason="needs the program bwrap, working")
needs_actionlint = pytest.mark.skipif(
    not shutil.which("actionlint"), reason="needs the program actionlint"
)

"""Scripts that run inside a job, where reviewbot is not installed, so they import none of it."""

from pathlib import Path


def source_of(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")

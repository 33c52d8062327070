"""Scripts that run inside a job, where reviewbot is not installed, so they import none of it."""

from pathlib import Path


def script(name: str) -> dict[str, str]:
    """As a file of a plan."""
    return {name: Path(__file__).with_name(name).read_text("utf-8")}

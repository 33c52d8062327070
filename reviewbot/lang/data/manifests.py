"""Which files declare dependencies. It stands alone, so that asking imports nothing heavy."""

import re

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_LIST = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)$")


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in PROJECT_FILES or _LIST.search(path) is not None

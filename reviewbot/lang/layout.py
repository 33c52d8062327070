"""What a path's name says about its role."""

import posixpath
import re
from fnmatch import fnmatchcase

_TEST_FOLDERS = frozenset(
    {"test", "tests", "unit_tests", "functional_tests", "integration_tests", "test_utils"}
)
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_VENDORED = re.compile(r"(^|/)(_?vendor(ed)?|third[-_]?party|3rdparty)/")
_EXAMPLES = re.compile(r"(^|/)(examples?|tutorials?|demos?|cookbooks?)/")
SHELL_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch", ".sub")
_TASK_FILES = ("Makefile", "makefile", "GNUmakefile", "tox.ini")
# The files through which CI may start tests, as patterns for git and for `fnmatch`.
IMAGE_FILES = ("Dockerfile*", "docker/*[Dd]ockerfile*", "ci/*Dockerfile*", ".*/Dockerfile*")
CI_FILES = (
    *("*.sh", "*.bash", "*[Mm]akefile", "*tox.ini", ".git*.yml", ".git*.yaml", *IMAGE_FILES),
    *(
        "*noxfile.py",
        ".*.py",
        "ci/*.py",
        "*/ci/*.py",
        "scripts/*.py",
        "tools/*.py",
        "*run_*test*.py",
    ),
)


def is_test_module(path: str) -> bool:
    """Whether pytest collects it by default."""
    name = posixpath.basename(path)
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def is_test_code(path: str) -> bool:
    """A test, or anything that lives with the tests."""
    folders = path.split("/")[:-1]
    return is_test_module(path) or is_conftest(path) or not _TEST_FOLDERS.isdisjoint(folders)


def is_vendored(path: str) -> bool:
    """A copy of another project's code."""
    return bool(_VENDORED.search(path))


def is_example(path: str) -> bool:
    """Code that shows users what they may write."""
    return bool(_EXAMPLES.search(path))


def is_prose(path: str) -> bool:
    """Documentation, and the pictures in it."""
    return path.endswith((".md", ".mdx", ".rst", ".png", ".svg")) or path.startswith("docs/")


def is_conftest(path: str) -> bool:
    return posixpath.basename(path) == "conftest.py"


def is_workflow(path: str) -> bool:
    return bool(_WORKFLOW.fullmatch(path))


def may_start_tests(path: str) -> bool:
    return not is_test_module(path) and any(fnmatchcase(path, each) for each in CI_FILES)


def is_action(path: str) -> bool:
    return posixpath.basename(path) in ("action.yml", "action.yaml") and not is_workflow(path)


def is_workflow_or_action(path: str) -> bool:
    return is_workflow(path) or (path.startswith(".github/") and is_action(path))


def holds_commands(path: str) -> bool:
    """Whether shell commands are embedded in it."""
    return is_workflow_or_action(path) or posixpath.basename(path) in _TASK_FILES

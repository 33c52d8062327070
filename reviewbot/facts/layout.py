"""What a path's name says about its role."""

import posixpath

_TEST_FOLDERS = frozenset(
    {"test", "tests", "unit_tests", "functional_tests", "integration_tests", "test_utils"}
)


def is_test_module(path: str) -> bool:
    """Whether pytest collects it by default."""
    name = posixpath.basename(path)
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def is_test_code(path: str) -> bool:
    """A test, or anything that lives with the tests."""
    *folders, name = path.split("/")
    return is_test_module(path) or name == "conftest.py" or not _TEST_FOLDERS.isdisjoint(folders)

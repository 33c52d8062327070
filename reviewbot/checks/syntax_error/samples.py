"""Files that are faulty on purpose."""

import posixpath
import re

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.lang.layout import is_conftest, is_test_code, is_test_module
from reviewbot.repo.search import search

_FIXTURES = re.compile(
    r"(^|/)_*(fixtures?|test[-_]?(data|files|inputs|fixtures)|snapshots)_*/", re.IGNORECASE
)
_TEST_DATA = re.compile(r"(^|/)(\w+_)?(assets|corpus|data|files|inputs|resources|samples)/")
_BESIDE_TESTS = re.compile(r"(^|/)(__tests__|docs?|examples?|samples?|specs?|testing)/")
_FAULTY = re.compile(
    r"(?<![a-z])(bad|broken|corrupt(ed)?|faulty|garbage|illegal|invalid|malformed"
    r"|truncated(?=\.)|unparse?able|unclosed|unterminated|not[-_]?(valid|json|yaml|toml|python)"
    r"|(syntax|parse)[-_]?err(or)?s?)(?![a-z])",
    re.IGNORECASE,
)
_MEANT = re.compile(r"intentional|deliberate|on purpose|purpose(ful)?ly", re.IGNORECASE)
_EXPECTS_ERROR = re.compile(r"raises\(|assertRaises|SyntaxError|DecodeError|YAMLError")
_OPENING_LINES = 20  # a licence may come first
_NEARBY_LINES = 3


def is_faulty_on_purpose(source: Source, *, parsed_before: bool) -> bool:
    """A sound fixture that an edit breaks is more likely a slip, so it takes more than a folder."""
    path = source.path
    fixtures, is_with_tests = _FIXTURES.search(path), is_test_code(path)
    is_for_tests = bool(fixtures) or is_with_tests
    if not (is_for_tests or _BESIDE_TESTS.search(path)):
        return False
    if any(map(_admits_it, source.text.split("\n", _OPENING_LINES)[:_OPENING_LINES])):
        return True
    if not fixtures and (is_test_module(path) or is_conftest(path)):
        return False  # pytest imports it, whatever it is about
    if _FAULTY.search(path) and (is_for_tests or not parsed_before):
        return True
    folder = fixtures or (_TEST_DATA.search(path) if is_with_tests else None)
    if folder and not parsed_before and not _is_module_of(source, path[: folder.end()]):
        return True
    return is_for_tests and _is_expected_to_fail(source)


def _is_module_of(source: Source, folder: str) -> bool:
    return source.language == "Python" and f"{folder}__init__.py" in source.snapshot.entries


def _admits_it(line: str) -> bool:
    return bool(_MEANT.search(line) and (_FAULTY.search(line) or "syntax error" in line.lower()))


def _is_expected_to_fail(source: Source) -> bool:
    snapshot, name = source.snapshot, posixpath.basename(source.path)
    if sum(posixpath.basename(path) == name for path in snapshot.entries) > 1:
        name = "/".join(source.path.split("/")[-2:])  # the test may mean a namesake
    return any(
        _EXPECTS_ERROR.search(line)
        for path, numbers in search(snapshot, [name], ["*.py"]).of(name).items()
        if is_test_module(path) and path != source.path
        for number in numbers
        for line in snapshot.lines(path)[
            max(number - 1 - _NEARBY_LINES, 0) : number + _NEARBY_LINES
        ]
    )

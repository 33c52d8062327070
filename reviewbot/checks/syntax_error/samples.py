"""Files that are faulty on purpose."""

import posixpath
import re

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.lang.layout import is_conftest, is_test_code, is_test_module
from reviewbot.lang.locations import folders_above
from reviewbot.repo.search import search

_FIXTURES = re.compile(
    r"(^|/)(_*(fixtures?|test[-_]?(data|files|inputs|fixtures))_*|__snapshots__)/", re.IGNORECASE
)
_TEST_DATA = re.compile(
    r"(^|/)(\w+_)?(assets|corpus|data|files|inputs|resources|samples|snapshots)/"
)
_BESIDE_TESTS = re.compile(r"(^|/)(__tests__|docs?|examples?|samples?|specs?|testing)/")
_BROKEN = (
    r"broken|corrupt(ed)?|malformed|unparse?able|unclosed|unterminated"
    r"|not[-_ ]?(valid|json|yaml|toml|python)|(syntax|parse)[-_ ]?err(or)?s?"
)
# These are as often about a file's subject: bad words, an invalid action, truncated sampling.
_FAULTY = rf"{_BROKEN}|bad|faulty|garbage|illegal|invalid|truncated"
_ABOUT_THE_FILE = (
    r"case|cfg|code|config|data|encoding|example|file|format|indent(ation)?|input|json|manifest"
    r"|module|notebook|py(thon|project)?|quote|recipe|sample|script|settings|shell|syntax|test"
    r"|toml|ya?ml"
)
_MEANT = re.compile(r"intentional|deliberate|on purpose|purpose(ful)?ly", re.IGNORECASE)
_EXPECTS_ERROR = re.compile(r"raises\(|assertRaises|SyntaxError|DecodeError|YAMLError")
_OPENING_LINES = 20  # a licence may come first
_NEARBY_LINES = 3


def is_faulty_on_purpose(source: Source, before: Source | None) -> bool:
    """`before` is the file as it parsed at the base, if it had the same name there.

    An edit that breaks a sound file is more likely a slip, so no name or older comment excuses it.
    """
    path = source.path
    fixtures, is_with_tests = _FIXTURES.search(path), is_test_code(path)
    is_for_tests = bool(fixtures) or is_with_tests
    is_collected = is_test_module(path) or is_conftest(path)  # pytest imports it
    if not (is_for_tests or _BESIDE_TESTS.search(path)) or (is_collected and not fixtures):
        return False
    if _admits_it(source) and not (before and _admits_it(before)):
        return True
    found = fixtures or (_TEST_DATA.search(path) if is_with_tests else None)
    folder = path[: found.end() - 1] if found else posixpath.dirname(path)
    if not (before or is_collected or _is_module_of(source, folder)):
        if _is_named_faulty(path, is_for_tests=is_for_tests):
            return True
        if found and not _is_imported(source):
            return True
    return is_for_tests and _is_expected_to_fail(source)


def _is_named_faulty(path: str, *, is_for_tests: bool) -> bool:
    """Whether a name says it of the file itself, as `invalid_config` does and `bad_words` not."""
    names = [
        " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)).lower()
        for name in posixpath.splitext(path)[0].split("/")
    ]
    if is_for_tests and re.search(rf"\b({_BROKEN})\b|\b({_FAULTY})$", names[-1]):
        return True
    rests = (re.subn(rf"\b({_FAULTY})\b", "", name) for name in names)
    return any(n and re.fullmatch(rf"( |({_ABOUT_THE_FILE})s?\b)*", rest) for rest, n in rests)


def _is_module_of(source: Source, folder: str) -> bool:
    """Tests are often a package with plain folders of data in it. Other packages are all code."""
    above = () if is_test_code(source.path) else folders_above(folder)
    return source.language == "Python" and any(
        f"{each}/__init__.py" in source.snapshot.entries for each in (folder, *above)
    )


def _is_imported(source: Source) -> bool:
    """A folder named `fixtures` or `data` may hold the tests' helpers."""
    if source.language != "Python":
        return False
    *_, parent, stem = posixpath.splitext(source.path)[0].split("/")
    module = rf"\b{re.escape(parent)}(\.| import (.*\W)?){re.escape(stem)}\b"
    imports = re.compile(rf"(from|import|pytest_plugins)\b.*{module}")
    return any(
        imports.match(source.snapshot.lines(path)[number - 1])
        for path, numbers in search(source.snapshot, [stem], ["*.py"]).of(stem).items()
        if not _FIXTURES.search(path)
        for number in numbers
    )


def _admits_it(source: Source) -> bool:
    return any(
        _MEANT.search(line) and re.search(rf"(?<![a-z])({_FAULTY})(?![a-z])", line.lower())
        for line in source.text.split("\n", _OPENING_LINES)[:_OPENING_LINES]
    )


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

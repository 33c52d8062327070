"""Whether code outside a class may supply an attribute.

`reader` is the file that needs it. What a test defines or sets does not excuse the code under test.
"""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.missing_attribute.surface import SETTERS, is_record, members
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import Ancestor, class_value
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.sources import find_word
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_SHORT_FORMS = {"cfg": "config", "conf": "config", "ckpt": "checkpoint", "req": "request"}
_SAY_NOTHING = {"self", "cls", "base"}
# Objects that are given any number of attributes, and are seldom of the class in question.
_BAGS = {"args", "config", "ctx", "param", "weight", "tensor"}


def stems(*names: str) -> set[str]:
    """The words by which a variable's name is seen to speak of a class."""
    words = (_SHORT_FORMS.get(word, word) for word in words_of(*names) - _SAY_NOTHING)
    return {word.removesuffix("s") if len(word) > 4 else word for word in words}


def is_set_outside(
    resolver: Resolver,
    reader: str,
    name: str,
    order: Sequence[Ancestor],
    variable: str = "",
    *,
    is_lost: bool = False,
) -> bool:
    """Whether it is set on what may be of these classes. The reader calls it `variable`."""
    classes = [each for each in order if isinstance(each, Value)]
    own = stems(variable, *(each.name for each in classes))
    spelled = re.compile(rf"\b({'|'.join(each.name for each in classes)})\b")
    # A layer is often given attributes by a loop that knows nothing of its class.
    is_from_anywhere = not (is_lost or is_record(order))
    for path in _files(resolver, reader, name, classes):
        text = resolver.tree.text(path)
        for target, is_literal in _targets(text, name):
            if target == "self":  # of a function that is patched in
                is_possible = spelled.search(text) and _is_set_by_a_function(resolver, path, name)
            else:
                is_near = spelled.search(text) or (is_literal and is_from_anywhere)
                is_possible = bool(stems(target) & own or (is_near and not stems(target) & _BAGS))
            if is_possible:
                return True
    return False


def classes_with(resolver: Resolver, reader: str, name: str) -> Iterator[Value]:
    # With the name first, `re` skips to it.
    defines = re.compile(
        rf"{name}(?:(?<=def {name})\b|(?<!\w{name})\s*[:=,]|(?<=[\"']{name})[\"'])"
    )
    for path in _files(resolver, reader, name):
        if defines.search(resolver.tree.text(path)):
            module = resolver.tree.module(path)
            for node in module.nodes(ast.ClassDef):
                if name in members(module, node.lineno).nodes:
                    yield class_value(path, node)


def is_set_on_anything(resolver: Resolver, reader: str, name: str) -> bool:
    texts = map(resolver.tree.text, _files(resolver, reader, name))
    return any(any(_targets(text, name)) for text in texts)


def is_spelled_elsewhere(resolver: Resolver, reader: str, name: str) -> bool:
    return any(path != reader for path in _files(resolver, reader, name))


def is_named_by_string(resolver: Resolver, reader: str, name: str) -> bool:
    """As a keyword, a key or a flag, any of which may become an attribute."""
    as_key = re.compile(rf"""["']{name}["']|[(,]\s*{name}=""")
    if any(as_key.search(resolver.tree.text(path)) for path in _files(resolver, reader, name)):
        return True
    snapshot = resolver.tree.snapshot
    return bool(
        search(snapshot, [name], ["*.yaml", "*.yml", "*.json", "*.toml"]).paths
        or search(snapshot, ["--" + name.replace("_", "-")], ["*.py"]).paths
    )


def _files(
    resolver: Resolver, reader: str, name: str, classes: Sequence[Value] = ()
) -> Iterator[str]:
    """Those that spell a name, in the repository and in the submodules of these classes."""
    holders = (resolver.tree.holder(each.path)[:2] for each in classes)
    for prefix, snapshot in {"": resolver.tree.snapshot, **dict(holders)}.items():
        for path in _spelling(snapshot, name) if snapshot else ():
            if is_test_code(reader) or not is_test_code(path):
                yield posixpath.join(prefix, path)


def _spelling(snapshot: Snapshot, name: str) -> list[str]:
    hits = find_word(snapshot, name)
    if hits.unreadable:
        raise hits.unreadable[0]
    return hits.paths


def _targets(text: str, name: str) -> Iterator[tuple[str, bool]]:
    """The last name of each object on which a text may set it, and whether it says so outright."""
    assigns = re.compile(rf"\.{name}\b(\s*:[^=(]+|(\s*,\s*[\w.\[\]]+)+\)?)?\s*=(?!=)")
    for line in (line for line in text.split("\n") if f".{name}" in line):
        yield from ((_last_word(line[: each.start()]), True) for each in assigns.finditer(line))
    if re.search(rf"""["']{name}["']""", text):
        calls = rf"\b(?:{SETTERS}|patch\.object)\(\s*([^,\n]*),\s*([^,\n]*)"
        for call in re.finditer(calls, text):
            is_method = text[call.start() - 1] == "." and "setattr" not in call[0]
            before = text[max(call.start() - 80, 0) : call.start() - 1]
            target, key = (before, call[1]) if is_method else (call[1], call[2])
            if key.strip("\"'") == name or not key.startswith(("'", '"')):
                yield _last_word(target), key.strip("\"'") == name


def _last_word(expression: str) -> str:
    words = re.findall(r"\w+", re.sub(r"\[[^\[\]]*\]$", "", expression))
    return words[-1] if words else ""


def _is_set_by_a_function(resolver: Resolver, path: str, name: str) -> bool:
    module = resolver.tree.module(path)
    return any(
        each.attr == name and isinstance(each.ctx, ast.Store) and not module.enclosing_class(each)
        for each in module.nodes(ast.Attribute)
    )

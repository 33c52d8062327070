"""Whether code outside a class may give its instances an attribute."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.missing_attribute.surface import SETTERS, is_record, members
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import Ancestor
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.resolver import Resolver, Value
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
    resolver: Resolver, order: Sequence[Ancestor], name: str, reader: str, variable: str
) -> bool:
    """Whether it is set on an object that may be of these classes. `reader` calls one `variable`.

    What a test sets does not excuse the code under test.
    """
    classes = [each for each in order if isinstance(each, Value)]
    own = stems(variable, *(each.name for each in classes))
    spelled = re.compile(rf"\b({'|'.join(each.name for each in classes)})\b")
    for path in _files(resolver, name, classes):
        if is_test_code(path) and not is_test_code(reader):
            continue
        text = resolver.tree.text(path)
        for target, is_literal in _targets(text, name):
            is_any_object = not stems(target) & _BAGS
            if target == "self":  # of a function that is patched in
                is_possible = spelled.search(text) and _is_set_by_a_function(resolver, path, name)
            else:
                is_near = spelled.search(text) or (is_literal and not is_record(order))
                is_possible = bool(stems(target) & own or (is_near and is_any_object))
            if is_possible:
                return True
    return False


def is_in_some_class(resolver: Resolver, name: str) -> bool:
    defines = re.compile(rf"def {name}\b|\b{name}\s*[:=,]|[\"']{name}[\"']")
    for path in _files(resolver, name):
        if defines.search(resolver.tree.text(path)):
            module = resolver.tree.module(path)
            if any(name in members(module, c.lineno).nodes for c in module.nodes(ast.ClassDef)):
                return True
    return False


def is_set_on_anything(resolver: Resolver, name: str) -> bool:
    texts = map(resolver.tree.text, _files(resolver, name))
    return any(any(_targets(text, name)) for text in texts) or is_named_by_string(resolver, name)


def is_spelled_only_in(resolver: Resolver, path: str, name: str) -> bool:
    return set(_files(resolver, name)) <= {path}


def is_named_by_string(resolver: Resolver, name: str) -> bool:
    """As a keyword, a key or a flag, any of which may become an attribute."""
    as_key = re.compile(rf"""["']{name}["']|[(,]\s*{name}=""")
    if any(as_key.search(resolver.tree.text(path)) for path in _files(resolver, name)):
        return True
    data = search(resolver.tree.snapshot, [name], ["*.yaml", "*.yml", "*.json", "*.toml"])
    flags = search(resolver.tree.snapshot, ["--" + name.replace("_", "-")], ["*.py"])
    return bool(data.paths or flags.paths)


def _files(resolver: Resolver, name: str, classes: Sequence[Value] = ()) -> Iterator[str]:
    """Those that spell a name, in the repository and in the submodules of these classes."""
    holders = (resolver.tree.holder(each.path)[:2] for each in classes)
    for prefix, snapshot in {"": resolver.tree.snapshot, **dict(holders)}.items():
        if snapshot:
            yield from (posixpath.join(prefix, path) for path in snapshot.derive(_spelling, name))


def _spelling(snapshot: Snapshot, name: str) -> list[str]:
    hits = search(snapshot, [name], ["*.py"])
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

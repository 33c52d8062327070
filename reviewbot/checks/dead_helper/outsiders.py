"""Who else may use a helper that no code of the repository names: users, submodules, frameworks."""

import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.dead_helper.frameworks import is_exempt, may_be_called_by_a_framework
from reviewbot.checks.dead_helper.helpers import Helper, helpers_in
from reviewbot.checks.dead_helper.reflection import may_be_looked_up
from reviewbot.impact.sides import open_sides
from reviewbot.lang.python.classes import class_value, heirs_of
from reviewbot.lang.python.exports import star_names
from reviewbot.lang.python.finder import module_name
from reviewbot.lang.python.mentions import mentions, without_comment
from reviewbot.lang.python.module import Function, read_module
from reviewbot.lang.python.resolver import Value, resolver_of, stem_of
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_DOCS = ("*.md", "*.mdx", "*.rst", "*.patch", ":!*CHANGELOG*")
_CONFIGS = ("*.yaml", "*.yml", "*.sh")
# An entry of Sphinx, of Hugging Face's doc-builder, of mkdocstrings, or of an autosummary's list.
_REFERENCE = r"(\bauto(module|class|function)(::|\})|\[\[autodoc\]\]|:::|^\s+~?)\s*[\w.]*\b{}\s*$"


def may_have_other_users(context: Context, helper: Helper, public_api: Sequence[str]) -> bool:
    head = context.head
    return (
        is_exempt(helper, public_api)
        or may_be_called_by_a_framework(head, helper)
        or (helper.is_public and _is_published(head, helper))
        or may_be_looked_up(head, helper)
        or (bool(head.gitlinks) and _is_named_by_a_submodule(context, helper))
    )


def _is_published(head: Snapshot, helper: Helper) -> bool:
    if helper.path.endswith("__init__.py") or ">>> " in helper.text:
        return True
    # The last two parts tell modules apart, whatever folder is on the path.
    dotted = ".".join(module_name(resolver_of(head).tree, helper.path).split(".")[-2:])
    name, module = helper.name, re.escape(dotted)
    if helper.owner:
        own = class_value(helper.path, helper.owner)
        classes = [own, *heirs_of(resolver_of(head), own)]
        if any(_is_exported(head, each) for each in classes):
            return True
        titles = [each.name for each in classes]
        usage = rf"\.{name}\(|\b{helper.owner.name}\.{name}\b"
    else:
        if head.derive(_is_starred, helper.path, "*.py"):
            return True
        # Where configs choose one name from a module, users may choose another.
        siblings = "|".join(each.name for each in helpers_in(head, helper.path) if not each.owner)
        chosen = re.compile(rf"{module}[.:]({siblings})\b")
        if any(chosen.search(without_comment(line)) for line in _lines(head, [dotted], _CONFIGS)):
            return True
        titles, usage = [name], rf"{module}([.:]| import .*\b){name}\b"
    entry = _REFERENCE.replace("{}", f"({'|'.join([module, *titles])})")
    shown = re.compile(f"{entry}|{usage}")
    return any(map(shown.search, _lines(head, [dotted, name, *titles], _DOCS)))


def _is_exported(head: Snapshot, cls: Value) -> bool:
    if cls.name in (star_names(read_module(head, cls.path)) or ()):
        return True
    packages = search(head, [cls.name], ["*__init__.py"]).paths
    is_named = any(cls.name in mentions(head, path) for path in packages)
    return is_named or _is_starred(head, cls.path, "*__init__.py")


def _is_starred(head: Snapshot, path: str, importers: str) -> bool:
    paths = search(head, [f"{stem_of(path)} import *"], [importers]).paths
    stars = (star for each in paths for star in resolver_of(head).stars.files(each))
    return any(source in (path, None) for _, source in stars)


def _lines(head: Snapshot, terms: Sequence[str], pathspecs: Sequence[str]) -> Iterator[str]:
    for places in search(head, terms, pathspecs).by_term.values():
        for path, numbers in places.items():
            yield from (head.lines(path)[number - 1] for number in numbers)


def _is_named_by_a_submodule(context: Context, helper: Helper) -> bool:
    """In a file that also names our package, without which it would be a namesake."""
    if isinstance(helper.scope, Function):
        return False
    tree = open_sides(context).head.tree
    package = module_name(tree, helper.path).partition(".")[0]
    for layer in tree.layers():
        for snapshot in layer.values():
            paths = search(snapshot, [helper.name], ["*.py", *_CONFIGS]).paths
            if paths and search(snapshot, [package], [f":(literal){p}" for p in paths]).paths:
                return True
    return False

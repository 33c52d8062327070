"""Whether code may look a helper up by a name that it builds, or that a user gives."""

import ast
import posixpath
import re

from reviewbot.checks.dead_helper.helpers import Helper
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.classes import ancestry, class_value, linearize
from reviewbot.lang.python.finder import Location, module_name
from reviewbot.lang.python.instances import class_of
from reviewbot.lang.python.module import Function, Module, called_name, read_module, string_value
from reviewbot.lang.python.resolver import Source, Value, resolver_of, stem_of
from reviewbot.lang.python.skim import without_prose
from reviewbot.lang.python.sources import find_word
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_OWN_NAMESPACE = re.compile(
    r"\b(globals\(\)|locals\(\)(\[|\.get)|getmembers\(|dir\((self|cls)\)|Fire\("
    r"|sys\.modules\[__name__)"
)
_LISTERS = ("getmembers", "dir", "Fire")
# A look-up of any name on a holder, whose pattern goes in the braces.
_LOOKUP = (
    r"""\bgetattr\(\s*{0},\s*[^\s"']|\b(getmembers|dir|vars|Fire)\(\s*{0}[,)]|\b{0}\.__dict__"""
)
_ANY_LOOKUP = re.compile(_LOOKUP.format(r"[\w.]+(\([^()]*\))?"))
_IMPORTERS = ("import_module", "__import__")
# Such as `"kit.presets"`, `f"kit.{family}.presets"` and `"kit." + family`.
_MODULE_PATH = re.compile(r"""["']((?:[\w.]|\{[^{}"']*\}|%s)+)["']""")
_OWN_PACKAGE = re.compile(r"import_module\(.*__(name|package)__|iter_modules\(")


def may_be_looked_up(snapshot: Snapshot, helper: Helper) -> bool:
    module, name, owner = helper.module, helper.name, helper.owner
    if _OWN_NAMESPACE.search(without_prose(module.source)) or _may_build(module, name):
        return True
    if isinstance(helper.scope, Function):
        return False
    if owner and name.startswith("__"):
        return bool(search(snapshot, [f"_{owner.name.lstrip('_')}{name}"], ["*.py"]).paths)
    if _is_built_elsewhere(snapshot, helper):
        return True
    if not helper.is_public:
        return False
    if owner:
        return _is_class_open(snapshot, helper.path, owner)
    return snapshot.derive(_is_module_open, helper.path)


def _may_build(module: Module, name: str) -> bool:
    """As in `getattr(self, f"_load_{kind}")`."""
    if "getattr" not in module.source:
        return False
    for constant in module.nodes(ast.Constant):
        if isinstance(module.parent(constant), ast.JoinedStr | ast.BinOp | ast.Attribute):
            parts = re.split(r"%s|\{\w*\}", string_value(constant) or "")
            prefix, suffix = parts[0], parts[-1]
            if (prefix.endswith("_") and prefix != "_" and name.startswith(prefix)) or (
                suffix.startswith("_") and suffix != "_" and name.endswith(suffix)
            ):
                return True
    return False


def _is_built_elsewhere(snapshot: Snapshot, helper: Helper) -> bool:
    """In a file that knows its class or module."""
    name = helper.name
    cuts = [at for at in range(1, len(name) - 1) if name[at] == "_"]
    terms = [
        *(f"{q}{name[: at + 1]}{end}" for at in cuts for q in "\"'" for end in (q, "{", "%")),
        *(f"{start}{name[at:]}{q}" for at in cuts for q in "\"'" for start in ("}", "%s")),
    ]
    if not (paths := search(snapshot, terms, ["*.py"], words=False).paths):
        return False
    holders = [stem_of(helper.path)]
    if helper.owner:
        holders = [each.name for each in ancestry(snapshot, helper.path, helper.owner).classes]
    knows_it = re.compile(rf"\b(class|import\w*)\b.*\b({'|'.join(map(re.escape, holders))})\b")
    return any(
        "getattr" in (text := snapshot.text(path))
        and knows_it.search(text)
        and _may_build(read_module(snapshot, path), name)
        for path in paths
    )


def _is_class_open(snapshot: Snapshot, path: str, owner: ast.ClassDef) -> bool:
    """Whether any method may be taken from it, as by `getattr(self, cfg.method)`."""
    resolver = resolver_of(snapshot)
    family = [each for each in linearize(resolver, class_value(path, owner)) if type(each) is Value]
    paths = {*(each.path for each in family), *find_word(snapshot, owner.name).paths}
    for other in paths:
        if is_test_code(other) or not _ANY_LOOKUP.search(snapshot.text(other)):
            continue
        source = Source(other, read_module(snapshot, other))
        for call in source.module.nodes(ast.Call):
            takes_any = called_name(call) == "getattr" and not any(
                map(string_value, call.args[1:2])
            )
            holders = call.args[:1] if takes_any or called_name(call) in _LISTERS else []
            if any(class_of(resolver, source, each) in family for each in holders):
                return True
    return False


def _is_module_open(snapshot: Snapshot, path: str) -> bool:
    """Whether any name may be taken from it, as by `getattr(losses, cfg.loss)`."""
    stem, dotted = stem_of(path), module_name(resolver_of(snapshot).tree, path)
    hits = search(snapshot, [stem, *_IMPORTERS], ["*.py"])
    for other in hits.paths:
        if is_test_code(other) or not _ANY_LOOKUP.search(text := snapshot.text(other)):
            continue
        aliases = [re.escape(stem), *re.findall(rf"\b{re.escape(stem)} as (\w+)", text)]
        is_suspect = re.search(_LOOKUP.format(rf"[\w.]*\b({'|'.join(aliases)})"), text)
        if is_suspect and _imports(snapshot, other, path):
            return True
        if any(other in hits.of(importer) for importer in _IMPORTERS):
            is_beside = posixpath.dirname(other) == posixpath.dirname(path)
            if is_beside and _OWN_PACKAGE.search(text):
                return True
            if any(_may_spell(each, dotted) for each in _MODULE_PATH.findall(text)):
                return True
    return False


def _imports(snapshot: Snapshot, importer: str, path: str) -> bool:
    """Whether one file may import the other as a module."""
    statements = read_module(snapshot, importer).import_statements()
    references = (Reference.of(each, alias) for each in statements for alias in each.names)
    named = (each for each in references if each.parts[-1:] == (stem_of(path),))
    found = (resolver_of(snapshot).lookup(importer, each) for each in named)
    return any(not isinstance(each, Location) or each.file == path for each in found)


def _may_spell(template: str, dotted: str) -> bool:
    """A template with no word of its own, as in a loader of any dotted path, says nothing."""
    parts = re.split(r"\{.*?\}|%s|^(?=\.)|(?<=\.)$", template)
    if "." not in template or len(parts) > 4 or not any(part.strip(".") for part in parts):
        return False
    return re.fullmatch(r"[\w.]+".join(map(re.escape, parts)), dotted) is not None

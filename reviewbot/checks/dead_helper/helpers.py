"""Definitions, and whether anything could reach one without naming it."""

import ast
import posixpath
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    read_module,
    string_value,
    uncalled,
)
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    from reviewbot.lang.python.classes import Ancestry

# These wrap a definition and register it nowhere. Any other decorator counts as a use.
_PLAIN_DECORATORS = frozenset(
    {
        "staticmethod",
        "classmethod",
        "contextlib.contextmanager",
        "contextlib.asynccontextmanager",
        "dataclasses.dataclass",
        "functools.cache",
        "functools.lru_cache",
        "torch.no_grad",
        "torch.inference_mode",
    }
)
# Foreign base classes that call no method of a subclass, dunders aside.
_PLAIN_BASES = re.compile(
    r"object|Exception|\w+Error|abc\.ABC|enum\.\w+|typing(_extensions)?\.(Generic|NamedTuple|TypedDict)"
)
_TORCH_MODULE = re.compile(r"torch\.nn\.(modules\.(module\.)?)?Module")
_TORCH_MODULE_HOOKS = re.compile(
    r"_(apply|call_impl|get_name|named_members|slow_forward|replicate_for_data_parallel"
    r"|\w*(state_dict|hooks?|call_impl))"
)
_REFLECTION = re.compile(
    r"\b(globals\(\)|locals\(\)(\[|\.get)|getmembers\(|dir\((self|cls)\)|Fire\(|sys\.modules\[__name__)"
)
# Found by name, by pytest, Sphinx or a launcher.
_CONVENTIONAL = re.compile(r"main|setup|pytest_\w+|test_?\w*|Test\w*|(setup|teardown)_\w+")


@dataclass(frozen=True)
class Helper:
    path: str
    qualified_name: str
    first_line: int  # of its decorators
    node: Definition = field(compare=False)
    scope: ast.AST = field(compare=False)  # the module, class or function that holds it
    module: Module = field(compare=False)  # the parse that the nodes belong to

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def is_private(self) -> bool:
        return self.name.startswith("_")

    @property
    def is_member(self) -> bool:
        return isinstance(self.scope, ast.ClassDef)

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.first_line <= line <= (self.node.end_lineno or 0)


def helpers_in(snapshot: Snapshot, path: str) -> list[Helper]:
    module = read_module(snapshot, path)
    return [
        Helper(
            path,
            module.qualified_name(node),
            min(each.lineno for each in (node, *node.decorator_list)),
            node,
            module.enclosing_definition(node) or module.tree,
            module,
        )
        for node in module.definitions()
    ]


def is_reached_implicitly(snapshot: Snapshot, helper: Helper) -> bool:
    """Whether a framework, a registry, a star export or reflection may use it."""
    module = helper.module
    decorators = (
        spelling(module, uncalled(each), at=helper.node) for each in helper.node.decorator_list
    )
    if (
        (helper.name.startswith("_") and helper.name.endswith("_"))
        or _CONVENTIONAL.fullmatch(helper.name)
        or not _PLAIN_DECORATORS.issuperset(decorators)
        or _REFLECTION.search(module.source)
        or _name_may_be_computed(module, helper.name)
        or _is_reached_from_elsewhere(snapshot, helper)
    ):
        return True
    if isinstance(helper.node, ast.ClassDef) and _may_be_registered(snapshot, helper):
        return True
    if isinstance(helper.scope, ast.ClassDef):
        return _may_be_a_hook(snapshot, helper, helper.scope)
    if helper.is_private or isinstance(helper.scope, Function):
        return False
    return helper.path.endswith("__init__.py") or _is_star_exported(snapshot, helper.path)


def _name_may_be_computed(module: Module, name: str) -> bool:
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


def _is_reached_from_elsewhere(snapshot: Snapshot, helper: Helper) -> bool:
    """By its mangled name, or by a name built in a file that knows its class or module."""
    if isinstance(helper.scope, Function):
        return False
    name, owner = helper.name, helper.scope
    if isinstance(owner, ast.ClassDef) and name.startswith("__"):
        return bool(search(snapshot, [f"_{owner.name.lstrip('_')}{name}"], ["*.py"]).paths)
    cuts = [at for at in range(1, len(name) - 1) if name[at] == "_"]
    terms = [
        *(f"{q}{name[: at + 1]}{end}" for at in cuts for q in "\"'" for end in (q, "{", "%")),
        *(f"{start}{name[at:]}{q}" for at in cuts for q in "\"'" for start in ("}", "%s")),
    ]
    paths = search(snapshot, terms, ["*.py"], words=False).paths
    if not paths:
        return False
    holders = [posixpath.basename(helper.path).removesuffix(".py")]
    if isinstance(owner, ast.ClassDef):
        holders = [each.name for each in _family(snapshot, helper, owner).classes]
    knows_it = re.compile(rf"\b(class|import)\b.*\b({'|'.join(map(re.escape, holders))})\b")
    return any(
        "getattr" in (text := snapshot.text(path))
        and knows_it.search(text)
        and _name_may_be_computed(read_module(snapshot, path), name)
        for path in paths
    )


def _family(snapshot: Snapshot, helper: Helper, node: ast.ClassDef) -> "Ancestry":
    from reviewbot.lang.python.classes import ancestry  # late, as it loads the resolver

    return ancestry(snapshot, helper.path, node)


def _may_be_registered(snapshot: Snapshot, helper: Helper) -> bool:
    assert isinstance(helper.node, ast.ClassDef)
    if helper.is_member:  # such as `class Config` or `class Meta`
        return True
    family = _family(snapshot, helper, helper.node)
    listings = [f"{each.name}.__subclasses__" for each in family.classes[1:]]
    if search(snapshot, listings, ["*.py"]).paths:
        return True
    return any(
        each.keywords or _defines(each, "__init_subclass__") or _lists_subclasses(each)
        for each in family.classes
    ) or not all(_PLAIN_BASES.fullmatch(b) or _TORCH_MODULE.fullmatch(b) for b in family.foreign)


def _lists_subclasses(owner: ast.ClassDef) -> bool:
    return any(getattr(node, "attr", None) == "__subclasses__" for node in ast.walk(owner))


def _may_be_a_hook(snapshot: Snapshot, helper: Helper, owner: ast.ClassDef) -> bool:
    calls_super = any(
        isinstance(node, ast.Attribute)
        and node.attr == helper.name
        and isinstance(node.value, ast.Call)
        for node in ast.walk(helper.node)
    )
    # A mixin's other half is unknown, so it may override anything.
    if calls_super or owner.name.endswith("Mixin") or _is_mixed_in(snapshot, owner.name):
        return True
    family = _family(snapshot, helper, owner)
    if any(_defines(each, helper.name) for each in family.classes[1:]):
        return True
    foreign = {base for base in family.foreign if not _PLAIN_BASES.fullmatch(base)}
    if foreign and all(map(_TORCH_MODULE.fullmatch, foreign)):
        return not helper.is_private or bool(_TORCH_MODULE_HOOKS.fullmatch(helper.name))
    return bool(foreign)


def _is_mixed_in(snapshot: Snapshot, name: str) -> bool:
    """Whether some class has it as one of several bases."""
    bases = re.compile(r"^\s*class \w+\(([^()]*,[^()]*)\)", re.MULTILINE)
    return any(
        name in re.findall(r"\w+", listed) and len(listed.strip(", \n").split(",")) > 1
        for path in search(snapshot, [name], ["*.py"]).paths
        for listed in bases.findall(snapshot.text(path))
    )


def _defines(owner: ast.ClassDef, name: str) -> bool:
    return any(isinstance(each, Function) and each.name == name for each in owner.body)


def _is_star_exported(snapshot: Snapshot, path: str) -> bool:
    term = f"{posixpath.basename(path).removesuffix('.py')} import *"
    return bool(search(snapshot, [term], ["*.py"], words=False).paths)

"""Whether a decorator, a base class or a convention may put a helper to work."""

import ast
import re
from collections.abc import Sequence

from reviewbot.checks.dead_helper.helpers import Helper, serves_tests
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import class_bindings, spelling
from reviewbot.lang.python.classes import ancestry, header_name
from reviewbot.lang.python.module import Definition, called_name
from reviewbot.repo import globs
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

# These wrap a definition and register it nowhere. Any other decorator counts as a use.
_PLAIN_DECORATORS = re.compile(
    r"staticmethod|classmethod|contextlib\.(async)?contextmanager|dataclasses\.dataclass"
    r"|functools\.(lru_)?cache|torch\.(no_grad|inference_mode|compile|jit\.script)"
    r"|triton\.(jit|autotune|heuristics)|ray\.remote"
)
# Any other call may be what a constant is there for, as in `_HANDLE = register(hook)`.
_PLAIN_CALLS = re.compile(
    r"bool|int|float|str|tuple|list|dict|(frozen)?set|range|len|re\.compile|typing\.TypeVar"
    r"|os\.(getenv|environ\.get|path\.\w+)|pathlib\.Path"
)
_PLAIN_METHODS = ("lower", "strip", "resolve", "join", "format", "split")
# Foreign base classes that call no method of a subclass, dunders aside.
_PLAIN_BASES = re.compile(
    r"object|Exception|\w+Error|abc\.ABC|enum\.\w+|typing(_extensions)?\.(Generic|NamedTuple|TypedDict)"
)
_TORCH_MODULE = re.compile(r"torch\.nn\.(modules\.(module\.)?)?Module")
_TORCH_MODULE_HOOKS = re.compile(
    r"_(apply|call_impl|get_name|named_members|slow_forward|replicate_for_data_parallel"
    r"|init_weights|\w*(state_dict|hooks?|call_impl))"
)
# Found by name: by Python, IPython, pytest, Sphinx or a launcher.
_CONVENTIONAL = re.compile(r"_\w*_|main|setup|pytest_\w+|test_?\w*|Test\w*|(setup|teardown)_\w+")
# Libraries call these on an object of any class.
_PROTOCOLS = re.compile(
    r"on_\w+|(load_|sharded_)?state_dict|(from|save)_pretrained|set_epoch|pin_memory|zero_grad"
    r"|find_spec|(create|exec)_module|check_health|reconfigure"
    r"|read|readline|write|flush|close|isatty|fileno|keys|items|values|forward|step|reset"
)
_BASES = re.compile(r"^\s*class \w+\(([^()]*,[^()]*)\)", re.MULTILINE)


def is_exempt(helper: Helper, public_api: Sequence[str]) -> bool:
    """As far as its own file tells, which takes no search."""
    node = helper.node
    # The methods of a fake are called by the code under test, which may be a dependency.
    if serves_tests(helper.path) and (helper.owner or helper.name[0] != "_"):
        return True
    if _CONVENTIONAL.fullmatch(helper.name):
        return True
    if helper.is_public and globs.matches(helper.path, public_api):
        return True
    if not isinstance(node, Definition):
        return any(
            not _PLAIN_CALLS.fullmatch(spelling(helper.module, call.func))
            for call in ast.walk(node)
            if isinstance(call, ast.Call) and called_name(call) not in _PLAIN_METHODS
        )
    return _is_decorated(helper, node)


def may_be_called_by_a_framework(snapshot: Snapshot, helper: Helper) -> bool:
    node = helper.node
    if isinstance(node, ast.ClassDef):
        # Within a class, it is such as `class Config` or `class Meta`.
        return bool(helper.owner) or _may_be_registered(snapshot, helper.path, node)
    return helper.owner is not None and _may_be_a_hook(snapshot, helper, helper.owner)


def _is_decorated(helper: Helper, node: Definition) -> bool:
    names = (header_name(helper.module, node, each) for each in node.decorator_list)
    return not all(map(_PLAIN_DECORATORS.fullmatch, names))


def _may_be_registered(snapshot: Snapshot, path: str, node: ast.ClassDef) -> bool:
    family = ancestry(snapshot, path, node)
    if not all(_PLAIN_BASES.fullmatch(b) or _TORCH_MODULE.fullmatch(b) for b in family.foreign):
        return True
    listings = [f"{each.name}.__subclasses__" for each in family.classes[1:]]
    return any(
        each.keywords
        or "__init_subclass__" in class_bindings(each)
        or any(getattr(inner, "attr", None) == "__subclasses__" for inner in ast.walk(each))
        for each in family.classes
    ) or bool(search(snapshot, listings, ["*.py"]).paths)


def _may_be_a_hook(snapshot: Snapshot, helper: Helper, owner: ast.ClassDef) -> bool:
    name = helper.name
    if helper.is_public and (_PROTOCOLS.fullmatch(name) or _is_decorated(helper, owner)):
        return True
    calls_super = any(
        isinstance(node, ast.Attribute) and node.attr == name and called_name(node.value) == "super"
        for node in ast.walk(helper.node)
    )
    # A mixin's other half is unknown, so it may override anything.
    if calls_super or owner.name.endswith("Mixin"):
        return True
    family = ancestry(snapshot, helper.path, owner)
    if any(name in class_bindings(each) for each in family.classes[1:]):
        return True
    foreign = {base for base in family.foreign if not _PLAIN_BASES.fullmatch(base)}
    is_no_hook = not (helper.is_public or _TORCH_MODULE_HOOKS.fullmatch(name))
    if foreign and not (is_no_hook and all(map(_TORCH_MODULE.fullmatch, foreign))):
        return True
    return _is_grafted(snapshot, helper, owner.name)


def _is_grafted(snapshot: Snapshot, helper: Helper, owner: str) -> bool:
    """Whether its class is one of several bases, or is handed to a framework by a dotted path."""
    handed = re.compile(rf"""(["']|_target_: *)[\w.]+[.:]{owner}\b""")
    for path in search(snapshot, [owner], ["*.py", "*.yaml", "*.yml"]).paths:
        text = snapshot.text(path)
        if helper.is_public and not is_test_code(path) and handed.search(text):
            return True
        for listed in _BASES.findall(text):
            if owner in re.findall(r"\w+", listed) and "," in listed.strip(", \n"):
                return True
    return False

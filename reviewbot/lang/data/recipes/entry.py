"""Which config an entry point loads, and whether it refuses an override of a key that is absent."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.defaults import file_name
from reviewbot.lang.locations import homes, resolve
from reviewbot.lang.python.arguments import Argument, arguments
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.calls import Parameters, bind
from reviewbot.lang.python.instances import class_named
from reviewbot.lang.python.module import called_name, last_name, string_value
from reviewbot.lang.python.path_values import Paths
from reviewbot.lang.python.resolver import Resolver, Source, Value

_SIGNS = re.compile(r"""hydra|(--|_argument\(\s*["'])(config|cfg|recipe)|sys\.argv\[1|from_cli""")
_FLAG = re.compile(r"--(config|cfg|recipe)([-_](file|path|yaml))?")
_READS_FIRST_WORD = re.compile(r"(?i)(load|open|path|from_yaml|from_file)\w*\(sys\.argv\[1\]")
FIRST_WORD = "sys.argv[1]"
_NAMES = ("config_path", "config_name", "schema")
_DECORATOR = Parameters(_NAMES, _NAMES, ())
_STORE = Parameters(("name", "node"), ("name", "node", "group", "package"), ())
_HYDRAS_OVERRIDES = "_apply_overrides_to_config"


@dataclass(frozen=True)
class Loading:
    """How an entry point gets its config. Give it to `launch.configure` with a command line.

    `is_strict` says that the words are Hydra's overrides, applied in struct mode. Otherwise nothing
    is known of how they are read, and an absent key may simply be added.
    """

    path: str  # with the line, where the code says so
    line: int
    is_strict: bool
    is_hydra: bool = False  # it composes, and takes `--config-path` and `--config-name`
    folder: str | None = None  # Hydra's `config_path`, from the root; None if unknown or not given
    name: str | None = None  # Hydra's `config_name`
    # Without Hydra, those that name the config's file. Or a positional's name, or `FIRST_WORD`.
    flags: tuple[str, ...] = ()
    default: str | None = None  # and the file that is loaded without them, from the root
    schema: Value | None = None  # the class that gives the config its keys

    @property
    def is_positional(self) -> bool:
        return any(not flag.startswith("-") for flag in self.flags)

    @property
    def primary(self) -> str | None:
        """The file that it loads by default, whether or not the tree has it."""
        if self.name and self.folder is not None:
            return resolve(self.folder, file_name(self.name))
        return self.default


def loading_of(resolver: Resolver, path: str) -> Loading | None:
    """None where the Python file shows no config, or several. Raises `Unreadable`.

    It knows `@hydra.main` and NeMo's `@hydra_runner`, an argparse `--config`, a class that is built
    from the command line, and a file given as its first word. Paths may be computed from
    `__file__`, in this file or another.
    """
    if not _SIGNS.search(resolver.tree.text(path)):
        return None
    source = Source(path, resolver.tree.module(path))
    for find in (_by_hydra, _by_flag, _by_class, _by_position):
        if found := list(find(resolver, source)):
            return found[0] if len(found) == 1 else None
    return None


def _by_hydra(resolver: Resolver, source: Source) -> Iterator[Loading]:
    path, module = source
    for call in module.nodes(ast.Call):
        is_runner = called_name(call) == "hydra_runner"
        if not (is_runner or spelling(module, call.func) == "hydra.main"):
            continue
        given = bind(_DECORATOR, call).values
        folders = _texts(resolver, path, given["config_path"]) if "config_path" in given else ["."]
        names = _texts(resolver, path, given["config_name"]) if "config_name" in given else []
        places = [_from_root(each, posixpath.dirname(path)) for each in folders]
        schema = given.get("schema") if is_runner else _stored(source, names)
        yield Loading(
            path,
            call.lineno,
            is_strict=True,
            is_hydra=True,
            folder=places[0] if len(places) == 1 else None,
            name=names[0] if len(names) == 1 else None,
            schema=class_named(resolver, source, schema) if schema else None,
        )


def _stored(source: Source, names: list[str]) -> ast.expr | None:
    """The class that the file puts in the `ConfigStore` under the config's name."""
    has_groups = re.search(r"(?m)^\s+defaults:", source.module.source)
    for call in (each for each in source.module.nodes(ast.Call) if called_name(each) == "store"):
        given = bind(_STORE, call).values
        if [string_value(given.get("name"))] == names and len(given) == 2 and not has_groups:
            return given.get("node")
    return None


def _by_flag(resolver: Resolver, source: Source) -> Iterator[Loading]:
    path, module = source
    for argument in arguments(module):
        if any(map(_FLAG.fullmatch, argument.flags)):
            texts = [
                t for node in _defaults(source, argument) for t in _texts(resolver, path, node)
            ]
            files = {_file(resolver, path, text) for text in texts if text.endswith(YAML_SUFFIXES)}
            yield Loading(
                path,
                argument.node.lineno,
                is_strict=_applies_hydras_overrides(resolver, source),
                flags=argument.flags,
                default=files.pop() if len(files) == 1 else None,
            )


def _by_class(resolver: Resolver, source: Source) -> Iterator[Loading]:
    for call in source.module.nodes(ast.Call):
        match call:
            case ast.Call(ast.Attribute(owner), [only]) if ast.unparse(only) == "sys.argv[1:]":
                if cls := class_named(resolver, source, owner):
                    yield Loading(source.path, call.lineno, is_strict=False, schema=cls)
            case ast.Call(ast.Attribute(_, "structured"), [ast.Call(owner) | owner]):
                if ".from_cli(" in source.module.source and (
                    cls := class_named(resolver, source, owner)
                ):
                    yield Loading(source.path, call.lineno, is_strict=False, schema=cls)


def _by_position(resolver: Resolver, source: Source) -> Iterator[Loading]:
    path, module = source
    positionals = [each for each in arguments(module) if each.flags and each.flags[0][0] != "-"]
    if positionals and _FLAG.fullmatch(f"--{positionals[0].flags[0]}"):
        line, flags = positionals[0].node.lineno, positionals[0].flags
    elif found := _READS_FIRST_WORD.search(module.source):
        line, flags = module.source.count("\n", 0, found.start()) + 1, (FIRST_WORD,)
    else:
        return
    yield Loading(path, line, _applies_hydras_overrides(resolver, source), flags=flags)


def _defaults(source: Source, argument: Argument) -> Iterator[ast.expr]:
    """The flag's own, and what the code later puts in its place, as in `args.config = ...`."""
    yield from (each.value for each in argument.node.keywords if each.arg == "default")
    for statement in source.module.nodes(ast.Assign):
        target = statement.targets[0]
        if isinstance(target, ast.Attribute) and target.attr == argument.dest:
            yield statement.value
    for choice in source.module.nodes(ast.BoolOp):
        if isinstance(choice.op, ast.Or) and last_name(choice.values[0]) == argument.dest:
            yield choice.values[-1]


def _applies_hydras_overrides(resolver: Resolver, source: Source) -> bool:
    """In the file itself, or in a function that it calls on its overrides."""
    texts = [source.module.source]
    for call in source.module.nodes(ast.Call):
        if "override" in called_name(call):
            found = resolver.evaluate(*source, call.func)
            texts += [ast.unparse(found.node)] if isinstance(found, Value) and found.node else []
    return any(_HYDRAS_OVERRIDES in text and "set_struct" in text for text in texts)


def _texts(resolver: Resolver, path: str, node: ast.expr) -> list[str]:
    """What it may stand for, or nothing if any of that is unknown."""
    if (text := string_value(node)) is not None:
        return [text]
    found = Paths(resolver.tree, path, root="/", home=resolver.module_file).of(node)
    return [] if any("\0" in each for each in found) else found


def _from_root(text: str, start: str) -> str:
    return resolve("", text[1:]) if text.startswith("/") else resolve(start, text)


def _file(resolver: Resolver, script: str, text: str) -> str:
    """A relative path is from the working directory, which is taken to be above the script."""
    return _from_root(text, next(iter(homes(resolver.tree.snapshot, script, text)), ""))

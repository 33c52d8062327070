"""What the standard library and well-known packages do with a path, or about its absence.

A method goes by its class's name, with the receiver as its first argument.
"""

import ast
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from reviewbot.checks.path_anchoring.values import (
    CWD,
    UNKNOWN,
    Constant,
    Text,
    Value,
    fill,
    join,
    spelled,
)
from reviewbot.lang.python.module import Module, called_name, last_name

Use = Literal["opens", "lists", "globs", "probes", "writes"]

MARKED_ROW = Constant(object())  # a `pytest.param` whose marks may skip it
_OPENS_WITH_MODE = re.compile(
    r"open|(io|codecs|gzip|bz2|lzma|tarfile|aiofiles|jsonlines|wave|PIL\.Image|pathlib\.Path)\.open"
    r"|zipfile\.ZipFile|h5py\.File"
)
_USES: dict[Use, re.Pattern[str]] = {
    "opens": re.compile(
        r"omegaconf\.(omegaconf\.)?OmegaConf\.load|(torch|torch\.jit|joblib|toml|onnx)\.load"
        r"|numpy\.(load|loadtxt|genfromtxt|fromfile)|(torchaudio|librosa)\.load|soundfile\.read"
        r"|(pandas|polars)\.read_(csv|json|ndjson|parquet|pickle|excel|table|feather)"
        r"|safetensors\.(safe_open|\w+\.load_file)|pyarrow\.parquet\.read_table|runpy\.run_path"
        r"|shutil\.copy(2|file|tree)?|os\.stat|os\.path\.getsize|tokenizers\.Tokenizer\.from_file"
        r"|pathlib\.Path\.(read_text|read_bytes|stat)"
    ),
    "lists": re.compile(r"os\.(listdir|scandir)|pathlib\.Path\.iterdir"),
    "globs": re.compile(r"glob\.i?glob|os\.walk|pathlib\.Path\.(r?glob|walk)"),
    "probes": re.compile(
        r"os\.path\.(l?exists|isfile|isdir)|os\.access|pathlib\.Path\.(exists|is_file|is_dir)"
    ),
}
_MAY_WRITE = re.compile(
    r"(?i)write|save|dump|copy|move|rename|mkdir|makedirs|touch|link|download|create|export|^to_"
)
_PATH_KEYWORDS = ("file", "path", "file_", "f", "fp", "filename", "pathname", "top", "src")
_CATCHES_MISSING = {"FileNotFoundError", "OSError", "IOError", "Exception", "BaseException"}


def use_of(
    name: str, args: Sequence[Value], named: Mapping[str, Value]
) -> tuple[Use, Value] | None:
    """What a function does with its path argument, and that argument."""
    path = args[0] if args else next((named[key] for key in _PATH_KEYWORDS if key in named), None)
    if not {"root_dir", "dir_fd", "opener"}.isdisjoint(named):
        return None
    if _OPENS_WITH_MODE.fullmatch(name):
        mode = args[1] if args[1:] else named.get("mode", Text("r"))
        return "opens" if spelled(mode).startswith("r") else "writes", path
    return next(((use, path) for use, names in _USES.items() if names.fullmatch(name)), None)


def may_write(name: str) -> bool:
    return bool(_MAY_WRITE.search(name))


def result_of(name: str, args: Sequence[Value], named: Mapping[str, Value]) -> Value:
    is_path = name.startswith("pathlib.")
    match name, *args:
        case [("os.getcwd" | "pathlib.Path.cwd")]:
            return Text(CWD, is_path)
        case (("pathlib.Path" | "pathlib.Path.joinpath" | "os.path.join"), *_):
            return join(args or [Text(".")], is_path)
        case (("str" | "os.fspath" | "os.path.normpath" | "pathlib.Path.as_posix"), Text() as path):
            return path.becomes(path.text)
        case (
            ("os.path.expanduser" | "os.path.expandvars" | "pathlib.Path.expanduser"),
            Text() as path,
        ):
            return path.becomes(path.text, is_path)
        case (
            (
                "os.path.abspath"
                | "os.path.realpath"
                | "pathlib.Path.resolve"
                | "pathlib.Path.absolute"
            ),
            Text() as path,
        ):
            text = path.text if path.relative is None else posixpath.join(CWD, path.text)
            return path.becomes(text, is_path)
        case (("os.path.dirname" | "pathlib.Path.parent"), Text(text) as path):
            if UNKNOWN not in text and (path.relative or "").strip("./"):
                folder = posixpath.dirname(text.rstrip("/") if is_path else text)
                return path.becomes(folder, is_path)
        case "pathlib.Path.suffix", Text(text) if UNKNOWN not in text:
            return Text(posixpath.splitext(text)[1])
        case (("os.path.isabs" | "pathlib.Path.is_absolute"), Text(text)) if text[:1] != UNKNOWN:
            return Constant(text.startswith("/"))
        case "str.startswith", Text(text), Text(affix) if UNKNOWN not in text + affix:
            return Constant(text.startswith(affix))
        case "str.endswith", Text(text), Text(affix) if UNKNOWN not in text + affix:
            return Constant(text.endswith(affix))
        case "str.format", Text() as template, *_:
            return fill(template, r"\{([^{}]*)\}", args[1:], named)
        case (("list" | "tuple" | "sorted"), tuple() as items):
            return items
        case "pytest.param", *_:
            return MARKED_ROW if "marks" in named else args[0] if len(args) == 1 else tuple(args)
    return None


def method_name(receiver: Text, name: str) -> str:
    return f"pathlib.Path.{name}" if receiver.is_path else f"str.{name}"


def asks_where_it_runs(condition: str) -> bool:
    """Whether the source of a condition tells CI, or one directory, from another."""
    return bool(re.search(r"cwd|\b(CI|GITHUB_ACTIONS)\b", condition))


def is_demanded(module: Module, probe: ast.Call) -> bool:
    """Whether the code fails unless this check finds the path."""
    parent = module.parent(probe)
    while isinstance(parent, ast.BoolOp) and isinstance(parent.op, ast.And):
        parent = module.parent(parent)
    if isinstance(parent, ast.UnaryOp) and isinstance(branch := module.parent(parent), ast.If):
        return _fails(branch.body[0])
    if isinstance(parent, ast.Call):
        return last_name(parent.func) == "assertTrue"
    return isinstance(parent, ast.Assert)


def expects_missing(manager: ast.expr) -> bool:
    """A library may turn the missing file into any error, so every `raises` counts."""
    name = called_name(manager).lower()
    return "raises" in name or (name == "suppress" and _names_missing(manager))


def swallows_missing(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or _names_missing(handler.type)
    return catches and not _fails(handler.body[-1])


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return "Skip" not in ast.unparse(statement)
    return isinstance(statement, ast.Expr) and called_name(statement.value) == "fail"


def _names_missing(node: ast.AST) -> bool:
    return any(last_name(n) in _CATCHES_MISSING for n in ast.walk(node) if isinstance(n, ast.expr))

"""What the standard library and well-known packages do with a path."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from reviewbot.checks.path_anchoring.file_reads.values import (
    CWD,
    UNKNOWN,
    Constant,
    Items,
    Text,
    Value,
    concatenate,
    join,
    spelled,
)

Use = Literal["opens", "lists", "globs", "probes", "writes"]

_OPENS_WITH_MODE = re.compile(
    r"open|(io|codecs|gzip|bz2|lzma|tarfile|aiofiles|jsonlines|wave|PIL\.Image)\.open"
    r"|zipfile\.ZipFile|h5py\.File"
)
_FUNCTIONS: dict[Use, re.Pattern[str]] = {
    "opens": re.compile(
        r"omegaconf\.(omegaconf\.)?OmegaConf\.load|(torch|torch\.jit|joblib|toml|onnx)\.load"
        r"|numpy\.(load|loadtxt|genfromtxt|fromfile)|(torchaudio|librosa)\.load|soundfile\.read"
        r"|(pandas|polars)\.read_(csv|json|ndjson|parquet|pickle|excel|table|feather)"
        r"|safetensors\.(safe_open|\w+\.load_file)|pyarrow\.parquet\.read_table|runpy\.run_path"
        r"|shutil\.copy(2|file|tree)?|os\.stat|os\.path\.getsize|tokenizers\.Tokenizer\.from_file"
    ),
    "lists": re.compile(r"os\.(listdir|scandir)"),
    "globs": re.compile(r"glob\.i?glob|os\.walk"),
    "probes": re.compile(r"os\.path\.(l?exists|isfile|isdir)|os\.access"),
}
_METHODS: dict[str, Use] = {
    "read_text": "opens",
    "read_bytes": "opens",
    "stat": "opens",
    "iterdir": "lists",
    "glob": "globs",
    "rglob": "globs",
    "walk": "globs",
    "exists": "probes",
    "is_file": "probes",
    "is_dir": "probes",
}
_MAY_WRITE = re.compile(
    r"(?i)write|save|dump|copy|move|rename|mkdir|makedirs|touch|link|download|create|export|^to_"
)
_PATH_KEYWORDS = ("file", "path", "file_", "f", "fp", "filename", "pathname", "top", "src")


def function_use(
    name: str, args: Sequence[Value], named: Mapping[str, Value]
) -> tuple[Use, Value] | None:
    """What a function does with its path argument, and that argument."""
    path = args[0] if args else next((named[key] for key in _PATH_KEYWORDS if key in named), None)
    if not {"root_dir", "dir_fd", "opener"}.isdisjoint(named):
        return None
    if _OPENS_WITH_MODE.fullmatch(name):
        return _by_mode(args[1:], named), path
    return next(((use, path) for use, names in _FUNCTIONS.items() if names.fullmatch(name)), None)


def method_use(name: str, args: Sequence[Value], named: Mapping[str, Value]) -> Use | None:
    """What a method of `Path` does with the path."""
    if name == "open":
        return _by_mode(args, named)
    return "writes" if may_write(name) else _METHODS.get(name)


def may_write(name: str) -> bool:
    return bool(_MAY_WRITE.search(name.rpartition(".")[2]))


def _by_mode(args: Sequence[Value], named: Mapping[str, Value]) -> Use:
    mode = args[0] if args else named.get("mode", Text("r"))
    return "opens" if spelled(mode).startswith("r") else "writes"


def function_result(name: str, args: Sequence[Value]) -> Value:
    match name, *args:
        case (("os.getcwd" | "pathlib.Path.cwd"),):
            return Text(CWD, is_path=name != "os.getcwd")
        case (("pathlib.Path" | "pathlib.PosixPath"), *_):
            return join(list(args) or [Text(".")], is_path=True)
        case (("os.path.join" | "posixpath.join"), *_):
            return join(list(args), is_path=False)
        case (("str" | "os.fspath" | "os.path.normpath"), Text() as path):
            return path.becomes(path.text, is_path=False)
        case (("os.path.expanduser" | "os.path.expandvars"), Text() as path) if (
            "$" not in path.text
        ):
            return path.becomes(path.text, is_path=False)
        case (("os.path.abspath" | "os.path.realpath"), Text() as path):
            return _absolute(path, is_path=False)
        case "os.path.dirname", Text() as path:
            return _parent(path, is_path=False)
        case "os.path.isabs", Text() as path if not path.text.startswith(UNKNOWN):
            return Constant(path.text.startswith("/"))
        case (("list" | "tuple" | "sorted"), Items() as items):
            return items
    return None


def method_result(
    receiver: Text, name: str, args: Sequence[Value], named: Mapping[str, Value]
) -> Value:
    match name, *args:
        case (("resolve" | "absolute"),):
            return _absolute(receiver, is_path=True)
        case (("expanduser" | "as_posix"),):
            return receiver.becomes(receiver.text, is_path=name == "expanduser")
        case ("is_absolute",):
            return function_result("os.path.isabs", [receiver])
        case "joinpath", *_:
            return join([receiver, *args], is_path=True)
        case (("startswith" | "endswith"), Text(affix)) if UNKNOWN not in receiver.text + affix:
            return Constant(getattr(receiver.text, name)(affix))
        case "format", *_:
            unused = iter(args)

            def filled(field: re.Match[str]) -> str:
                return spelled(named.get(field[1]) if field[1] else next(unused, None))

            if not receiver.text.startswith("{"):
                return receiver.becomes(re.sub(r"\{([^{}]*)\}", filled, receiver.text))
    return None


def attribute(path: Text, name: str) -> Value:
    if name == "parent":
        return _parent(path, is_path=True)
    if name == "suffix" and UNKNOWN not in path.text:
        return Text(posixpath.splitext(path.text)[1])
    return None


def percent_format(template: Text, values: Value) -> Text:
    pieces = iter(values.values if isinstance(values, Items) else [values])
    first, *rest = re.split(r"(%[^a-zA-Z]*[a-zA-Z])", template.text)
    filled: list[Value] = [template.becomes(first or UNKNOWN)]
    for field, text in zip(rest[::2], rest[1::2], strict=True):
        piece = next(pieces, None)
        filled += [piece if field in ("%s", "%d") else None, Text(text)]
    return concatenate(filled)


def _absolute(path: Text, is_path: bool) -> Text:
    text = path.text if path.relative is None else posixpath.join(CWD, path.text)
    return path.becomes(text, is_path)


def _parent(path: Text, is_path: bool) -> Text | None:
    if UNKNOWN in path.text or not (path.relative or "").strip("./"):
        return None
    return path.becomes(posixpath.dirname(path.text.rstrip("/") if is_path else path.text), is_path)

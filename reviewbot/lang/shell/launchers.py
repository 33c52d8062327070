"""See through the programs that only start another one: `uv run`, `docker run`, `torchrun`."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from reviewbot.lang.shell.text import UNKNOWN, Text, cut, join

# Each launcher's options that take a separate value.
_UV = (
    "--extra --group --no-group --only-group --with --with-editable --with-requirements --python "
    "-p --project --package --env-file --index --index-url --extra-index-url --cache-dir --from"
)
_LAUNCHERS = {
    "uv run": _UV,
    "uvx": _UV,
    "poetry run": "",
    "pdm run": "",
    "pipenv run": "",
    "pixi run": "-e --environment",
    "conda run": "-n --name -p --prefix",
    "micromamba run": "-n --name -p --prefix",
    "env": "-u --unset",
    "exec": "",
    "time": "",
    "nohup": "",
    "setsid": "",
    "sudo": "-u",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "timeout": "-k -s --kill-after --signal",
    "xvfb-run": "-s -n",
    "srun": "-N -n -p -A -t -J --nodes --ntasks --gpus",
    "mpirun": "-n -np -x -H",
    "ray job submit": "--address --runtime-env --runtime-env-json --submission-id",
}
# These have too many options to list. What they start is known by its name.
_CONTAINERS = ("docker run", "docker exec", "podman run", "apptainer exec", "singularity exec")
_MANY_OPTIONS = (*_CONTAINERS, "srun", "sbatch", "mpirun", "mpiexec", "nsys profile", "numactl")
_DIRECTORY_OPTIONS = ("--directory", "--chdir", "--cwd", "-C", "-D", "-wdir", "--working-dir")
_CONTAINER_DIRECTORY = ("-w", "--workdir", "--pwd", "--container-workdir")
_MOUNT_OPTIONS = ("-v", "--volume", "--bind", "-B", "--container-mounts")
PYTHON = re.compile(r"python[\d.]*")
# These take a Python file or `-m module` after options of their own.
RUNS_PYTHON = re.compile(
    rf"{PYTHON.pattern}|coverage3?|torchrun|torch\.distributed\.(run|launch)|ft_launcher|deepspeed"
    r"|accelerate(\.commands\.launch)?|colossalai|cProfile|debugpy"
)
_PROGRAM = re.compile(
    rf"(?:[^\s:=]*/)?(?:{RUNS_PYTHON.pattern}|bash|sh|uv|env|pytest|[^\s:=/]+\.(?:py|sh))"
)
_MAX_LAUNCHERS = 20


@dataclass
class Launch:
    argv: list[Text]  # `python -m name ...` becomes `name ...`
    is_module: bool = False  # as there
    is_contained: bool = False
    directories: list[str] = field(default_factory=list)  # that are changed into, in order
    variables: dict[str, str] = field(default_factory=dict)
    mounts: dict[str, str] = field(default_factory=dict)  # a container's folders, and the host's


def unwrap(words: Sequence[Text]) -> Launch:
    launch = Launch(list(words))
    for _ in range(_MAX_LAUNCHERS):
        if not (launch.argv and _unwrap_one(launch)):
            break
    return launch


def starts_program(words: Sequence[str]) -> bool:
    """Whether these words are plainly a command, and not prose or data."""
    if len(words) < 2:
        return False
    name = _launcher(words)
    return bool(_PROGRAM.fullmatch(words[0])) or name in _MANY_OPTIONS or " " in name


def _launcher(words: Sequence[str]) -> str:
    first = posixpath.basename(words[0])
    names = (" ".join([first, *words[1:count]]) for count in (1, 2, 3))
    return next((name for name in names if name in _LAUNCHERS or name in _MANY_OPTIONS), "")


def _unwrap_one(launch: Launch) -> bool:
    rest, name = launch.argv, _launcher(launch.argv)
    if not name:
        is_python = RUNS_PYTHON.fullmatch(posixpath.basename(rest[0]))
        # An unknown program may be `$PYTHON -m pytest`.
        if (is_python or rest[:2] == [UNKNOWN, "-m"]) and (at := _module_position(rest)):
            launch.argv, launch.is_module = rest[at:], not rest[at - 1].startswith("--no")
            return True
        return False
    first = len(name.split())
    if (end := _program_position(name, rest, first)) is None:
        return False
    _read_options(name, rest[first:end], launch)
    launch.is_module = name == "uv run" and not {"-m", "--module"}.isdisjoint(rest[first:end])
    launch.argv = rest[end:]
    return True


def _program_position(name: str, words: Sequence[Text], at: int) -> int | None:
    if name == "ray job submit" and "--" in words:
        return words.index("--") + 1
    if name in _MANY_OPTIONS:
        found = next((i for i in range(at, len(words)) if _PROGRAM.fullmatch(words[i])), None)
        if found or name not in _LAUNCHERS:
            return found
    with_value = (*_LAUNCHERS[name].split(), *_DIRECTORY_OPTIONS)
    while at < len(words) and (re.match(r"-|\w+=", words[at]) or _are_options(words[at : at + 4])):
        at += 1 + (words[at].if_passed in with_value)
    return at + (name == "timeout")  # its duration


def _are_options(words: Sequence[str]) -> bool:
    """As in `uv run $OPTIONS python`."""
    known = next((word for word in words if word.strip(UNKNOWN)), "")
    return not words[0].strip(UNKNOWN) and bool(RUNS_PYTHON.fullmatch(known))


def _read_options(name: str, words: Sequence[Text], launch: Launch) -> None:
    is_contained = name in _CONTAINERS or any(word.startswith("--container") for word in words)
    if is_contained:
        launch.is_contained, launch.directories = True, []
    for at, word in enumerate(words):
        option, has_value, _ = word.partition("=")
        value = cut(word, len(option) + 1) if has_value else join(words[at + 1 : at + 2])
        if option in (_CONTAINER_DIRECTORY if is_contained else _DIRECTORY_OPTIONS):
            launch.directories.append(value)
        elif option in _MOUNT_OPTIONS and is_contained:
            pairs = (each.split(":") for each in value.split(","))
            launch.mounts |= {pair[1].rstrip("/"): pair[0] for pair in pairs if len(pair) > 1}
        elif has_value and option.isidentifier():
            launch.variables[option] = value


def _module_position(argv: Sequence[str]) -> int | None:
    for at, word in enumerate(argv):
        if word in ("-m", "--module", "--no-python", "--no_python"):
            return at + 1
        if word.endswith(".py") or word == "-c":  # what follows belongs to that program
            break
    return None

"""See through the programs that only start another one: `uv run`, `timeout`, `torchrun`."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from reviewbot.lang.shell.state import UNKNOWN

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
    "conda run": "-n --name -p --prefix",
    "micromamba run": "-n --name -p --prefix",
    "env": "-u --unset",
    "exec": "",
    "time": "",
    "nohup": "",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "timeout": "-k -s --kill-after --signal",
    "xvfb-run": "-s -n",
    "srun": "-N -n -p -A -t -J --nodes --ntasks --gpus",
    "mpirun": "-n -np -x -H",
}
_DIRECTORY_OPTIONS = ("--directory", "--chdir", "--cwd", "-C", "-D", "-wdir")
_MODULE_RUNNER = re.compile(
    r"python[\d.]*|coverage3?|torchrun|torch\.distributed\.(run|launch)|ft_launcher|accelerate"
)


class Launch(NamedTuple):
    argv: tuple[str, ...]  # `python -m name ...` becomes `name ...`
    directories: tuple[str, ...]  # those that the launchers change into, in order
    variables: dict[str, str]


def unwrap(argv: Sequence[str]) -> Launch:
    rest, directories, variables = list(argv), [], {}
    while rest:
        program = posixpath.basename(rest[0])
        name = program if program in _LAUNCHERS else " ".join([program, *rest[1:2]])
        if name in _LAUNCHERS:
            del rest[: len(name.split())]
            while rest and re.match(r"-|\w+=", rest[0]):
                option, has_value, value = rest.pop(0).partition("=")
                takes_value = option in (*_LAUNCHERS[name].split(), *_DIRECTORY_OPTIONS)
                if takes_value and not has_value and rest:
                    value = rest.pop(0)
                if option in _DIRECTORY_OPTIONS:
                    directories.append(value)
                elif option.startswith("--container"):
                    directories.append(UNKNOWN)
                elif not option.startswith("-"):
                    variables[option] = value
            del rest[: name == "timeout"]  # its duration
        elif rest[:2] == [UNKNOWN, "-m"]:  # as in `$PYTHON -m pytest`
            del rest[:2]
        elif _MODULE_RUNNER.fullmatch(program) and (at := _module_position(rest)):
            del rest[:at]
        else:
            break
    return Launch(tuple(rest), tuple(directories), variables)


def _module_position(argv: Sequence[str]) -> int | None:
    for at, word in enumerate(argv):
        if word in ("-m", "--module", "--no-python", "--no_python"):
            return at + 1
        if word.endswith(".py") or word == "-c":  # what follows belongs to that program
            break
    return None

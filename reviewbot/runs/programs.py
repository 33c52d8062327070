"""The programs that a job names, and the Python installations that they belong to.

None of a job's Pythons is started to ask it: on its way up it may import the user's working tree,
which may hold the change.
"""

import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.repo.snapshot import Snapshot
from reviewbot.runs.job import BaseJob

_WORD = re.compile(r"[\w./@+-]+")
_PYTHON = re.compile(r"python[\d.]*")
_PARTS = ("bin", "lib", "lib64", "libexec", "include")
_OTHERS_PARTS = ("envs", "pkgs", "src")
_MAX_SCRIPTS = 50
_MAX_HOPS = 20


@dataclass
class Programs:
    search_path: list[str]  # with the real interpreter ahead of a version manager's shim
    files: set[Path] = field(default_factory=set)  # those outside every installation
    prefixes: set[Path] = field(default_factory=set)
    bases: set[Path] = field(default_factory=set)  # those whose own packages a venv leaves out


def commands_of(job: BaseJob) -> list[tuple[str, ...]]:
    return [words for key in ("setup", "command", "python") if (words := getattr(job, key, None))]


def scripts_of(job: BaseJob, snapshot: Snapshot) -> list[str]:
    """The job's commands, and the repository's scripts that those lead to."""
    return with_scripts(map(" ".join, commands_of(job)), snapshot)


def with_scripts(commands: Iterable[str], snapshot: Snapshot) -> list[str]:
    texts = [("", command) for command in commands]
    seen: set[str] = set()
    for folder, text in texts:
        for word in _WORD.findall(text):
            name = "Makefile" if word == "make" else word.lstrip("/")
            for path in (posixpath.normpath(posixpath.join(each, name)) for each in ("", folder)):
                is_script = posixpath.splitext(path)[1] in ("", ".sh", ".bash", ".mk")
                if is_script and path in snapshot.entries and path not in seen:
                    seen.add(path)
                    with suppress(Unreadable):
                        if len(seen) <= _MAX_SCRIPTS:
                            texts.append((posixpath.dirname(path), snapshot.text(path)))
    return [text for _, text in texts]


def find_programs(job: BaseJob, trusted: Snapshot, environment: Mapping[str, str]) -> Programs:
    """Only the settings and the scripts beside them count, since the sandbox shows all of this."""
    path = environment["PATH"].split(os.pathsep)
    found, absolute = Programs(path), os.pathsep.join(filter(os.path.isabs, path))
    work_tree = trusted.repository.work_tree
    started = {"python", "python3", "uv", *(words[0] for words in commands_of(job))}
    texts = [*scripts_of(job, trusted), *job.env.values()]
    words = {word for text in texts for word in _WORD.findall(text)}
    words |= {word for each in commands_of(job) for word in each}
    words |= {environment.get(name, "") for name in ("VIRTUAL_ENV", *job.env, *job.pass_env)}
    for word in sorted(started | words):
        name = word if "/" in word else shutil.which(word, path=absolute)
        if not name or not name.startswith("/") or not os.path.lexists(name):
            continue
        program = Path(os.path.normpath(name))
        if _PYTHON.fullmatch(program.name) and (real := _behind_shim(program, work_tree)):
            if str(program.parent) in path and str(real.parent) not in path:
                path.insert(path.index(str(program.parent)), str(real.parent))
            _add(found, real)
        if _is_installation(program):
            _add(found, program / "bin/python")
        elif word in started or _prefix_of(program) or _prefix_of(Path(os.path.realpath(program))):
            _add(found, program)
    return found


def prefixes_of(program: Path) -> set[Path]:
    found = Programs([])
    _add(found, program)
    return found.prefixes


def parts_of(prefix: Path, private: list[Path]) -> Iterator[Path]:
    """What running an installation takes, without its settings, which may hold an index's token."""
    is_dedicated = (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists()
    if is_dedicated and not any(each.is_relative_to(prefix) for each in private):
        names = [each.name for each in prefix.iterdir() if not each.name.startswith(".")]
    else:
        names = [*_PARTS]
    yield from (prefix / n for n in names if n not in _OTHERS_PARTS and (prefix / n).is_dir())
    yield from prefix.glob("pyvenv.cfg")


def _add(found: Programs, program: Path, *, is_base: bool = False, hops: int = 0) -> None:
    """With all that it leads to, by a link, a `#!` line or a venv's settings."""
    if hops > _MAX_HOPS:
        return
    following = []
    if prefix := _prefix_of(program):
        (found.bases if is_base else found.prefixes).add(prefix)
        with suppress(OSError):
            settings = os.fsdecode((prefix / "pyvenv.cfg").read_bytes())
            is_base = not re.search(r"(?im)^include-system-site-packages *= *true", settings)
            homes = re.findall(r"(?m)^home *= *(/.*\S)", settings)
            following += [Path(home, "python3") for home in homes]
    elif program.is_file():
        found.files.add(program)
    if program.is_symlink():
        following.append(Path(os.path.normpath(program.parent.resolve() / program.readlink())))
    elif interpreter := re.match(rb"#! *(/\S+)", _start_of(program)):
        following.append(Path(os.fsdecode(interpreter[1])))
    for each in following:
        _add(found, each, is_base=is_base, hops=hops + 1)


def _prefix_of(program: Path) -> Path | None:
    prefix = program.parent.parent
    return prefix if program.parent.name == "bin" and _is_installation(prefix) else None


def _is_installation(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / "pyvenv.cfg").is_file() or any(folder.glob("lib*/python3*/os.py"))
    return False


def _start_of(program: Path) -> bytes:
    with suppress(OSError):
        if program.is_file():
            with program.open("rb") as file:
                return file.read(512)
    return b""


def _behind_shim(program: Path, work_tree: Path | None) -> Path | None:
    """The interpreter that a script named `python` starts. With -S, it imports nothing."""
    is_the_changes = work_tree and Path(os.path.realpath(program)).is_relative_to(work_tree)
    if is_the_changes or not _start_of(program).startswith(b"#!"):
        return None
    question = [str(program), "-I", "-S", "-c", "import sys; print(sys.executable)"]
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.check_output(
            question, cwd="/", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=60
        )
        if (real := Path(os.fsdecode(answer.strip()))).is_absolute():
            return real
    return None

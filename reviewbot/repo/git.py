"""Start git with an environment that we control."""

import os
import re
import subprocess
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from reviewbot.errors import Failure, require_resources

# A hook inherits GIT_DIR, GIT_INDEX_FILE and the like, which would point every command at the
# hook's repository. Only the variables about installation, configuration and transport are kept.
_KEPT = ("GIT_EXEC_PATH", "GIT_CONFIG_", "GIT_SSH", "GIT_SSL_", "GIT_HTTP_", "GIT_ASKPASS")
_FIXED = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
_CONFIG = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=false",
)
# No protocol has this name. It also stops a partial clone's lazy fetch in gits before 2.45.
OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}
# Without the user's settings there is no filter or merge driver for a tree's attributes to start.
ISOLATED = {
    **OFFLINE,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
IDENTITY = {
    f"GIT_{role}_{key}": "reviewbot"
    for role in ("AUTHOR", "COMMITTER")
    for key in ("NAME", "EMAIL")
}
_LIMITED = 'ulimit -c 0; ulimit -f "$0"; exec "$@"'
_SHA256_DIGITS = 64
# An older one ignores GIT_CONFIG_GLOBAL, and so would run the user's filters in a job's checkout.
_LEAST_VERSION = (2, 32)


class GitError(Failure):
    def __init__(self, command: str, stderr: bytes) -> None:
        self.stderr = stderr.decode(errors="replace").strip()
        causes = [line for line in self.stderr.splitlines() if line.startswith("fatal: ")]
        cause = causes[-1].removeprefix("fatal: ") if causes else self.stderr
        super().__init__(f"git {command} failed: {cause or 'no message'}")


@dataclass(frozen=True)
class Git:
    directory: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    config: tuple[str, ...] = ()
    # Hears whatever git complains of, since some commands succeed without an object they need.
    on_complaint: Callable[[str], None] = lambda _: None

    def with_environment(self, **variables: str) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def with_config(self, *settings: str) -> Self:
        return replace(self, config=(*self.config, *settings))

    def init(self, like: str, *options: str) -> None:
        """Make an empty repository that can hold the object id `like`."""
        hashing = "sha256" if len(like) == _SHA256_DIGITS else "sha1"
        self.run("init", "--quiet", "--template=", f"--object-format={hashing}", *options)

    @property
    def variables(self) -> dict[str, str]:
        """What git's environment has on top of the process's."""
        return {**_FIXED, **self.environment}

    def command_line(self, *args: str) -> list[str]:
        if args != ("version",):
            _require_recent_git()
        settings = (part for setting in (*_CONFIG, *self.config) for part in ("-c", setting))
        return ["git", *settings, *args]

    def start(
        self,
        *args: str,
        stdin: int = subprocess.PIPE,
        stdout: int = subprocess.PIPE,
        stderr: int = subprocess.PIPE,
        max_bytes: int | None = None,
    ) -> subprocess.Popen[bytes]:
        """Git ends once a file that it writes has `max_bytes`."""
        limit = ["sh", "-c", _LIMITED, str(max_bytes // 512)] if max_bytes else []
        foreign = foreign_variables()
        inherited = {name: value for name, value in os.environ.items() if name not in foreign}
        try:
            return subprocess.Popen(
                [*limit, *self.command_line(*args)],
                cwd=self.directory,
                env=inherited | self.variables,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
        except OSError as error:
            raise Failure(f"cannot start git, which must be on PATH: {error}") from None

    def attempt(
        self, *args: str, stdin: bytes = b"", timeout: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a command whose failure is an answer."""
        try:
            done = self._execute(args, stdin, timeout)
        except subprocess.TimeoutExpired:
            raise GitError(_name(args), f"no answer in {timeout:g} s".encode()) from None
        complaint = done.stderr.decode(errors="replace")
        require_resources(f"git {_name(args)}", done.returncode, complaint)
        self.on_complaint(complaint)
        return done

    def _execute(
        self, args: tuple[str, ...], stdin: bytes, timeout: float | None
    ) -> subprocess.CompletedProcess[bytes]:
        with self.start(*args) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except BaseException:
                process.kill()
                raise
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Collection[int] = (0,),
        timeout: float | None = None,
    ) -> bytes:
        done = self.attempt(*args, stdin=stdin, timeout=timeout)
        if done.returncode not in ok:
            raise GitError(_name(args), done.stderr)
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
        """The output without its last newline. Bytes that are not UTF-8 survive a round trip."""
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> list[str]:
        """The NUL-terminated fields that `-z` prints."""
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).split("\0")[:-1]


def foreign_variables() -> list[str]:
    """Those of the process that git must not see."""
    return [name for name in os.environ if name.startswith("GIT_") and not name.startswith(_KEPT)]


def config_variables(settings: Collection[tuple[str, str]]) -> dict[str, str]:
    """Settings as an environment, since other users can read a command line."""
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


@cache
def _require_recent_git() -> None:
    said = Git(Path("/")).text("version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _LEAST_VERSION:
        least = ".".join(map(str, _LEAST_VERSION))
        raise Failure(f"reviewbot needs git {least} or newer, and the one on PATH is {said}")


def _name(args: tuple[str, ...]) -> str:
    return next((arg for arg in args if not arg.startswith("-") and "=" not in arg), "")

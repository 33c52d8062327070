"""Make clones, fetch into them and check them out. Only this module imports GitPython.

It uses GitPython's commands and progress, but not `Repo` or `Remote`: those obey the process's
`GIT_DIR`, and need a remote and a `FETCH_HEAD` written into the clone.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO, Self, cast

from reviewbot.errors import Failure
from reviewbot.repo.git import Git, foreign_variables

_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no")


@dataclass(frozen=True)
class CloneGit(Git):
    """A `Git` whose commands GitPython runs. Their output must be text.

    GitPython logs command lines, so a secret belongs in `environment`.
    """

    progress: Callable[[str], None] = lambda _: None

    @classmethod
    def like(cls, git: Git) -> Self:
        return cls(git.directory, git.environment, git.config, git.on_complaint)

    def reporting(self, progress: Callable[[str], None]) -> Self:
        return replace(self, progress=progress)

    def fetch(self, *args: str, stdin: bytes = b"", timeout: float) -> None:
        # In a log, each percent would take a line.
        verbosity = "--progress" if sys.stderr.isatty() else "--quiet"
        self.run(*_FETCH, verbosity, *args, stdin=stdin, timeout=timeout)

    def _execute(
        self, args: tuple[str, ...], stdin: bytes, timeout: float | None
    ) -> subprocess.CompletedProcess[bytes]:
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            process = self._spawn(args, source)
        try:
            return _follow(process, timeout, self.progress)
        finally:
            process.kill()
            process.wait()

    def _spawn(self, args: tuple[str, ...], stdin: IO[bytes]) -> subprocess.Popen[str]:
        # GitPython can only add to the process's variables, so `env` takes the others away.
        unset = [name for name in foreign_variables() if name not in self.variables]
        without = ["/usr/bin/env", *(word for name in unset for word in ("-u", name))]
        # Where it cannot enter the folder, it would run git in the current one.
        command = self.command_line("-C", str(self.directory.absolute()), *args)

        import git  # takes 0.1 s, and fails without the git that `command_line` has now seen

        try:
            started = git.Git(self.directory).execute(  # type: ignore[call-overload]
                [*without, *command],
                env=self.variables,
                istream=stdin,
                as_process=True,
                universal_newlines=True,  # progress ends its lines with a carriage return
                errors="surrogateescape",
            )
        except OSError as error:
            raise Failure(f"cannot start git: {error}") from None
        # The wrapper would close the pipes, which blocks while a helper of git's holds them.
        process, started.proc = started.proc, None
        return cast("subprocess.Popen[str]", process)


def announced(progress: Callable[[str], None], step: str) -> Callable[[str], None]:
    """Name a step. Returns the function that adds how far its fetch has come."""
    progress(step)
    return lambda stage: progress(f"{step}: {stage}")


def _follow(
    process: subprocess.Popen[str], timeout: float | None, progress: Callable[[str], None]
) -> subprocess.CompletedProcess[bytes]:
    """Wait for the output. Only numbers are taken from progress, of which a server writes some."""
    from git.cmd import handle_process_output
    from git.util import CallableRemoteProgress, RemoteProgress

    stages = {
        RemoteProgress.COUNTING: "counting",
        RemoteProgress.COMPRESSING: "compressing",
        RemoteProgress.RECEIVING: "receiving",
        RemoteProgress.RESOLVING: "resolving",
    }

    def show(code: int, done: float, total: float, _message: str) -> None:
        if total and (stage := stages.get(code & RemoteProgress.OP_MASK)):
            progress(f"{stage} {done / total:.0%}")

    read_progress = CallableRemoteProgress(show).new_message_handler()
    output: list[str] = []
    complaints: list[str] = []

    def hear(line: str) -> None:
        if RemoteProgress.re_op_relative.match(line):
            read_progress(line)
        else:
            complaints.append(line)

    try:
        handle_process_output(
            process, output.append, hear, decode_streams=False, kill_after_timeout=timeout
        )
    except RuntimeError:  # given a bare process, it kills nothing and raises this
        if timeout is None:
            raise
        raise subprocess.TimeoutExpired("git", timeout) from None
    stdout, stderr = (os.fsencode("".join(lines)) for lines in (output, complaints))
    return subprocess.CompletedProcess(process.args, process.wait(timeout), stdout, stderr)

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.errors import Unreadable
from reviewbot.lang.shell.launchers import unwrap
from reviewbot.lang.shell.parser import parse
from reviewbot.lang.shell.state import ROOT
from reviewbot.lang.shell.text import from_line, split
from reviewbot.lang.shell.trace import Tracer
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

TREE = {
    "a/b/one.txt": "",
    "a/b/two.txt": "",
    "c d/file": "",
    "ci/common.sh": 'TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)\ngo() { cd "$TOP/$1"; }',
    "ci/inner.sh": 'cd "$(dirname "$0")"; probe "$@" "${MODE:-none}"',
}
DECIDED = [
    'D=$( cd -- "$( dirname -- "${BASH_SOURCE[0]}" )" &> /dev/null && pwd ); cd $D/../a; probe',
    'cd "${0%/*}"; probe; cd `dirname $(readlink -f main.sh)`/../a; probe',
    'cd a/b; cd "$(git rev-parse --show-toplevel)"; probe; cd $(realpath a/b/..); probe',
    'pushd a >/dev/null; pushd b; probe; popd; probe; popd; cd "c d"; probe; cd -; probe',
    "(cd a && probe); probe; cd a | cat; probe; { cd a; }; probe",
    "source ci/common.sh; go a/b; probe",
    "MODE=x; bash -eo pipefail ci/inner.sh 'p q' r; export MODE; bash ci/inner.sh; probe",
    "bash -c 'cd a; probe $1' name first; eval \"cd a/b\"; probe",
    'A=(x "y z"); A+=(w); E=(); probe "${A[@]}" ${A[@]} "${E[@]}" ${#A[@]} "" pre"${A[*]}"',
    "for f in a/b/*.txt; do probe ${f##*/} ${f%.txt}; done",
    "set -- --to a -v; while [[ $# -gt 0 ]]; do case $1 in --to) T=$2; shift 2;; *) break;; esac\n"
    'done; cd $T; probe "$@"',
    'if [ -z "${UNSET_HERE:-}" ] && [[ abc == a* ]]; then cd a; elif true; then cd ci; fi; probe',
    "cat <<EOF >/dev/null\ncd a\nEOF\n# cd a\necho 'cd a' \\\n  >&2; probe $'x' a\\ b",
    "X=a; A=$(cat <<EOF\n$X \"b\" \\\n c\nEOF\n); read -r -d '' B <<'EOF'\n$X\nEOF\nprobe $A $B",
    "f() { local X=a; [[ -d $X ]] || return; cd $X; }; X=b; f; cd $X || exit 1; probe",
]


def probes(repo, script):
    commit = repo.commit({**TREE, "ci/main.sh": script.encode()})
    with Repository(repo.path, offline=True) as repository:
        tracer = Tracer(Snapshot.of(repository, commit))
        tracer.script("ci/main.sh", ROOT)
    return [command for command in tracer.commands if command.argv[0] == "probe"]


@pytest.mark.parametrize("script", DECIDED)
def test_directories_and_arguments_agree_with_bash(repo, tmp_path, script):
    traced = ["|".join([f"/{c.directory}".rstrip("/"), *c.argv[1:]]) for c in probes(repo, script)]
    probe, log = tmp_path / "probe", tmp_path / "log"
    probe.write_text(f'#!/bin/sh\nset -- "$(pwd -P)" "$@"; IFS="|"; echo "$*" >> "{log}"\n')
    probe.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["bash", "ci/main.sh"], cwd=repo.path, env=environment, check=True)
    assert traced == log.read_text().replace(str(repo.path.resolve()), "").splitlines()


@pytest.mark.parametrize(
    "script",
    [
        "cd $SOMEWHERE; probe",
        "cd /opt/app; probe",
        "cd $(mktemp -d); probe",
        "cd build; probe",
        "if nvidia-smi; then cd a; fi; probe",
        "f() { if nvidia-smi; then cd a; return; fi; cd ci; }; f; probe",
        'source "$ELSEWHERE/setup.sh"; probe',
        "while true; do if nvidia-smi; then break; fi; cd a; done; probe",
        "D=a; read D; cd $D; probe",
    ],
)
def test_a_directory_that_the_text_does_not_decide_is_unknown(repo, script):
    assert [command.directory for command in probes(repo, script)] == [None]


def test_a_command_knows_who_moved_it_and_who_called_it(repo):
    (command,) = probes(repo, "true\nbash ci/inner.sh")
    assert command.moved_by == ("ci/inner.sh", 1)
    assert command.callers == (("ci/main.sh", 2),)


def test_a_script_that_never_ends_is_refused(repo):
    with pytest.raises(Unreadable, match="shell commands"):
        probes(repo, "f() { f; f; f; f; }; f")


@pytest.mark.parametrize(
    "launcher",
    [
        "uv run --extra pytest --no-sync",
        "timeout -k 5 10m env A=b python3.12 -u -m",
        "torchrun --nproc_per_node 2 -m",
        "ray job submit --address x --no-wait -- uv run -m",
        "srun --mpi pmix -l docker run --rm --gpus all -e A=/bin/sh image deepspeed --module",
        "accelerate launch --config_file a.yaml -m",
        "python -m torch.distributed.run --nnodes=1 -m coverage run -a -m",
    ],
)
def test_launchers_are_seen_through(launcher):
    words = split(from_line(f"{launcher} pytest -m slow", "a.sh", 1))
    assert unwrap(words).argv == ["pytest", "-m", "slow"]


KEYWORDS = "if then fi for in do done case esac [[ ]] $( ${ (( << a="
PIECES = [*KEYWORDS.split(), *"a;&|(){}<>\"'`\\$#\n "]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_parses_or_is_refused(text):
    try:
        assert isinstance(parse("a.sh", text), tuple)
    except Unreadable as error:
        assert error.path == "a.sh"

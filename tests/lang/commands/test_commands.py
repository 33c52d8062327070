"""Each file starts `tools/train.py`. A flag `--atN` must be found on line N of its file."""

import re

import pytest

from reviewbot.lang.commands.entry import entry_of
from reviewbot.lang.commands.kinds import is_dated
from reviewbot.lang.commands.read import commands
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from tests.support import Repo

TRAIN = "tools/train.py"
STARTS = {
    "array.sh": 'A=(\n--at2\n"--at3=x")\nA+=(--at4)\ntorchrun tools/train.py "${A[@]}" \\\n--at6',
    "eval.sh": 'A="--at1 \\\n--at2"\nC="python -m tools.train $A"\nC+=" --at4"\neval $C',
    "usage.sh": '[ $# -gt 1 ] && [ -n "${OUT:-}" ] || exit 1\nuv run tools/train.py --at2',
    "mode.sh": "case ${MODE:-a} in a) ;; b) python -u tools/train.py --at1;; esac",
    "function.sh": "go() {\n  deepspeed --num_gpus 2 tools/train.py --at2\n}\n$1",
    "here.sh": "read -r -d '' A <<EOF\ntools.train \\\n--at3 \"$X\"\nEOF\ndeepspeed --module $A",
    "piped.sh": "sbatch <<'EOF'\n#!/bin/bash\nsrun python tools/train.py --at3\nEOF",
    "queued.sh": 'COMMAND="uv run tools/train.py --at1" sbatch elsewhere.sub',
    "job.slurm": "srun --mpi pmix -l bash -c '\naccelerate launch tools/train.py --at2'",
    "docker.sh": "docker run -v $PWD:/w -w /w/tools --gpus all image python train.py --at1",
    "ray.sh": "ray job submit --address x \\\n  -- python3 tools/train.py --at2",
    "console.sh": "uv run --extra gpu acme --at1",
    "tools/beside.sh": "cd ..\npython ./tools/train.py --at2",
    ".github/workflows/ci.yml": """
        env: {FLAGS: --at1}
        jobs:
          a:
            steps:
              - working-directory: tools
                run: >
                  python train.py $FLAGS ${{ matrix.more }}
                  --at8
    """,
    ".gitlab-ci.yml": """
        .base: {variables: {FLAGS: --at1}}
        train:
          extends: .base
          before_script: [cd tools]
          script:
            - !reference [.setup, script]
            - python train.py $FLAGS
              --at8
    """,
    "Makefile": "FLAGS = --at1 \\\n  --at2\ngo:\n\t@python tools/train.py $(FLAGS) \\\n\t--at5",
    "docker/Dockerfile": """
        FROM base AS first
        ARG FLAGS=--at2
        COPY . /app
        FROM first
        WORKDIR /app/tools
        RUN --mount=type=cache true && \\
            # a comment
            python train.py $FLAGS --at8
        RUN <<EOF
        python /app/tools/train.py --at10
        EOF
        ENTRYPOINT ["python", "train.py"]
        CMD ["--at13", \\
             "--at14"]
    """,
    "pod.yaml": "spec:\n  command: [python, tools/train.py]\n  args:\n    - --at4",
    "recipe.yaml": "script: |\n  set -e\n  python tools/train.py --at3 {name} ${{MORE}}",
    "README.md": """
        ```bash
        python tools/train.py <your data> \\  # why
          # --not-this
          --at4
        ```
        ````{note}
        ```console
        $ python tools/train.py --at8
        it's done (at last
        ```
        ````
        Or `python tools/train.py --at12`.
        ```python
        python tools/train.py --not-this
        ```

            python tools/train.py --at17
    """,
    "index.rst": """
        .. code-block:: bash
           :linenos:

           python tools/train.py --at4

        Then::

            torchrun tools/train.py \\
                --at9
    """,
    "strings.py": """
        def run(fast):
            flags = (
                f"--at3 {fast} "
                # "--at5 "
                "--at5 "
            )
            if fast:
                flags += "--at8 "
            os.system(f"cd tools && python train.py {flags}")
    """,
    "lists.py": """
        '''Usage:
            python tools/train.py --at2
        '''
        def run():
            command = [sys.executable, str(ROOT / "tools" / "train.py"), "--at5", "a b"]
            command.append("--at6")
            subprocess.run(command + shlex.split("--at7 1"))
    """,
}
OTHERS = {
    TRAIN: "",
    "pyproject.toml": "[project.scripts]\nacme = 'tools.train:main'",
    "sub/pyproject.toml": "",
    "sub/jobs/flags.sh": "# flags\nSHARED='--shared 1'",
    "sub/jobs/run.sh": """
        source "$(dirname $0)/flags.sh"
        if nvidia-smi; then SHARED+=" --gpu"; fi
        python a.py $SHARED $MORE
        cd /opt/elsewhere
        python tools/train.py
    """,
    "case.yaml": "MODEL_ARGS:\n  --layers: 2\n  --fast: true",
    "messages.py": "print('--a 1')\nparser.add_argument('--b')\nx = '--c is no longer used'",
    "broken.sh": "if then",
    "docs/2025-03-01-run.md": "",
    "docs/post.md": "---\ndate: today\n---",
    "CHANGELOG.md": "",
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("commands") / "repo")
    commit = repo.commit(STARTS | OTHERS)
    with Repository(repo.path, offline=True) as repository:
        yield Snapshot.of(repository, commit)


@pytest.mark.parametrize("path", STARTS)
def test_each_flag_reaches_the_entry_point_with_its_line(tree, path):
    found = commands(tree, path)
    entries = [entry for each in found.commands if (entry := entry_of(tree, each))]
    flags = [word for entry in entries for word in entry.arguments if word.startswith("--")]
    assert not found.unreadable
    assert {entry.path for entry in entries} == {TRAIN}
    assert {word.if_passed.partition("=")[0] for word in flags} == set(
        re.findall(r"--at\d+", STARTS[path])
    )
    assert all(word.site == (path, int(re.findall(r"\d+", word)[0])) for word in flags)


def test_what_is_unknown_and_where_a_command_may_run(tree):
    here, away = (each for each in commands(tree, "sub/jobs/run.sh").commands[-2:])
    _, name, shared, _, gpu, more = here.words
    assert (shared.site, shared.is_sure) == (("sub/jobs/flags.sh", 2), True)
    assert (gpu.if_passed, gpu.is_sure) == ("--gpu", False)
    assert (more, more.unknowns) == (UNKNOWN, ["MORE"])
    assert here.paths(name) == ["sub/a.py", "a.py", "sub/jobs/a.py"]
    assert away.folders == ()
    assert not entry_of(tree, away).is_sure


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        ("case.yaml", ["--layers 2 --fast"]),
        ("sub/jobs/flags.sh", ["--shared 1"]),
        ("messages.py", []),
    ],
)
def test_flags_whose_program_is_out_of_sight(tree, path, flags):
    found = commands(tree, path).commands
    assert [" ".join(each.words).strip(f"{UNKNOWN} ") for each in found] == flags
    assert all(each.argv[0] == UNKNOWN for each in found)


def test_what_cannot_be_followed_is_listed_with_its_cause(tree):
    assert "not understood" in commands(tree, "broken.sh").unreadable[0].reason


def test_dated_pages(tree):
    dated = [path for path in tree.entries if is_dated(tree, path)]
    assert dated == ["CHANGELOG.md", "docs/2025-03-01-run.md", "docs/post.md"]

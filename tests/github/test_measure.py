import os
import socket

import pytest

from reviewbot.engine.review import Request
from reviewbot.github.measure import measure
from reviewbot.runs.orders import Order, digest
from reviewbot.runs.plan import CannotRun
from tests.github.fleet import COMMAND, Docker
from tests.runs.jobs import job, verify_change
from tests.support import run_cli
from tests.support.programs import program

IMAGE = "trainer:1"


@pytest.fixture
def docker_that(tmp_path, monkeypatch):
    def install(*cases):
        docker = Docker(tmp_path / "bin", *cases)
        monkeypatch.setenv("PATH", docker.path)
        return docker

    return install


def measured(repo, head_files=None, pins=None, **keys):
    base = repo.commit(job("same-output", **keys) | {"run.py": "print(1)"}, pins=pins)
    order = Order(base=base, head=repo.commit(head_files), job="job", request="r1")
    return measure(Request(repo=repo.path, offline=True), order)


def test_a_container_gets_the_gpus_and_nothing_else_of_the_host(
    repo, tmp_path, monkeypatch, docker_that
):
    docker = docker_that()
    program(tmp_path / "bin", "nvidia-smi", "for n in 0 1 2; do echo $n, GPU-$n, Card; done")
    host = {"ACTIONS_RUNTIME_TOKEN": "hidden", "CUDA_VISIBLE_DEVICES": "0,2", "MY_KEY": "named"}
    for name, value in host.items():
        monkeypatch.setenv(name, value)
    reply = measured(
        repo,
        job("same-output", image="the-heads-own"),
        image=IMAGE,
        gpus=2,
        memory_limit=100,
        env={"DOCKER_CONFIG": "the-jobs", "TEXT": "a\nb"},
        pass_env=["MY_KEY"],
        mounts=[f"{tmp_path}/a,b"],
    )
    head = reply.measurements.results["head"]
    assert (head.stdout, reply.measurements.gpus) == (b"same\n", ("Card", "Card"))
    calls = docker.calls()
    assert [call[0] for call in calls] == ["pull", *["run", "rm"] * 6]
    options, command = calls[5][:-3], calls[5][-3:]
    assert command == [IMAGE, *COMMAND]
    assert set(options) >= {
        "--network=none",
        "--cap-drop=ALL",
        "--security-opt=no-new-privileges",
        '--gpus="device=0,2"',
        "--label=reviewbot.request=r1",
        "--hostname=localhost",
        "--user=0:0",
        f"--memory={100 * 2**20}",
        f"--memory-swap={100 * 2**20}",
        "--pids-limit=16384",
    }
    inside, client = (docker.environment(5, which) for which in ("inside", "client"))
    side, output = inside["HOME"].removesuffix("/home"), inside["REVIEWBOT_OUTPUT"]
    assert f"--workdir={side}/repo" in options
    own, hook = output.removesuffix("/output"), inside["PYTHONPATH"].partition(":")[0]
    assert [each.partition("bind,")[2] for each in options if each.startswith("--mount")] == [
        f"source={own}/tmp,target=/tmp",
        f"source={own}/gitconfig,target=/etc/gitconfig,readonly",
        f'"source={tmp_path}/a,b","target={tmp_path}/a,b",readonly',
        "source={0},target={0},readonly".format(inside["REVIEWBOT_TOOLS"]),
        f"source={hook},target={hook},readonly",
        f"source={side},target={side}",
        f"source={output},target={output}",
        f"source={own}/traces,target={own}/traces",
    ]
    assert {name for name in inside if not name.startswith(("REVIEWBOT_", "PYTHON"))} == {
        *("HOME", "USER", "TMPDIR", "CUDA_DEVICE_ORDER", "MY_KEY", "DOCKER_CONFIG")
    }
    assert [each for each in options if each.startswith("--env=")] == ["--env=TEXT=a\nb"]
    assert not {"hidden", "named", "the-jobs", inside["HOME"]} & set(client.values())


def test_a_container_that_times_out_is_removed_before_the_next_starts(repo, docker_that):
    docker = docker_that('run) case "$*" in */head/*run.py) exec sleep 600;; esac;;')
    reply = measured(repo, image=IMAGE, timeout=1)
    assert "time limit" in reply.measurements.results["head"].stopped
    started, removed, following = [call for call in docker.calls() if call[0] != "inspect"][5:8]
    assert (removed[:2], following[0]) == (["rm", "--force"], "run")
    assert f"--name={removed[-1]}" in started


def test_what_a_container_wrote_is_opened_to_the_runner(repo, docker_that):
    # The real command, which takes root's files. Here they are ours.
    docker_that(
        f"""run) while [ "$1" != {IMAGE} ]; do last=$1; shift; done; shift
            if [ "$1" = find ]; then exec $(echo "$@" | sed "s/-user 0/-user $(id -u)/"); fi
            output=$(sed -n 's/^REVIEWBOT_OUTPUT=//p' "${{last#*=}}")
            echo 1 > "$output/a"; ln -s {repo.path}/run.py "$output/link"; chmod 4000 "$output/a"
            ln "$output/a" {repo.path}/../written;;"""
    )
    assert measured(repo, image=IMAGE).measurements.results["base"].files == {"a": b"1\n"}
    assert (repo.path.parent / "written").stat().st_mode & 0o7777 == 0o666
    assert not (repo.path / "run.py").stat().st_mode & 0o002


@pytest.mark.parametrize(
    ("cases", "cause", "words"),
    [
        ("run) exit 137;; inspect) echo true;;", "limit", "`memory-limit`"),
        ("run) echo 'sh: Cannot fork'; exit 2;;", "limit", "`process-limit`"),
        ("run) exit 125;;", "machine", "Docker"),
    ],
)
def test_what_docker_stops_is_no_crash(repo, docker_that, cases, cause, words):
    docker_that(cases)
    result = measured(repo, image=IMAGE).measurements.results["base"]
    assert (result.stopped_by, words in result.stopped) == (cause, True)


@pytest.mark.parametrize(
    ("cases", "error"),
    [
        ("pull|image) echo denied >&2; exit 1;;", "the image `trainer:1` could not be pulled"),
        ("rm) echo denied >&2; exit 1;;", "could not be removed"),
    ],
)
def test_dockers_trouble_comes_back(repo, docker_that, cases, error):
    docker_that(cases)
    reply = measured(repo, image=IMAGE)
    assert (error in reply.error, reply.log_tail) == (True, "denied")


def test_an_image_that_was_built_on_the_machine_needs_no_pull(repo, docker_that):
    docker_that("pull) exit 1;;")
    assert measured(repo, image=IMAGE).measurements.results["head"].status == 0


def test_nothing_runs_without_an_enclosure(repo, tmp_path, monkeypatch):
    program(tmp_path / "bin", "bwrap", "echo 'no user namespaces' >&2; exit 1")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    reply = measured(repo, command=["touch", str(tmp_path / "ran")])
    assert ("bubblewrap" in reply.error, "no user namespaces" in reply.log_tail) == (True, True)
    assert not (tmp_path / "ran").exists()


def test_settings_cannot_hand_over_the_runner(repo, tmp_path, monkeypatch, docker_that):
    docker = docker_that()
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path / "work/temp"))
    (tmp_path / "link").symlink_to(tmp_path / "work")
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as engine:
        engine.bind("engine.sock")
    for name in ("work/temp/commands", "link", "engine.sock"):
        reply = measured(repo, image=IMAGE, mounts=[str(tmp_path / name)])
        assert "exposes the runner" in reply.error
    for name in ("ACTIONS_RUNTIME_TOKEN", "GITHUB_TOKEN"):
        assert "the runner's own" in measured(repo, image=IMAGE, pass_env=[name]).error
    assert docker.calls() == []


def test_what_keeps_a_job_from_running_comes_back(repo, monkeypatch, docker_that):
    docker = docker_that()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "needs 8 GPUs" in measured(repo, image=IMAGE, gpus=8).skipped
    assert "has no job `job`" in measured(repo, name="other").error
    unknown = Order(base=repo.git("rev-parse", "HEAD"), head="1" * 40, job="job", request="")
    assert "is not a commit" in measure(Request(repo=repo.path), unknown).error
    reply = measured(repo, pins={"lib": "1" * 40}, image=IMAGE)
    assert "`lib` could not be checked out" in reply.error
    assert docker.calls() == []


def test_the_fleet_needs_no_package_of_rules(repo, docker_that):
    docker_that()
    settings = job("same-output", image=IMAGE)[".reviewbot.toml"]
    sha = repo.commit({".reviewbot.toml": f'ignore = ["theirs"]\n{settings}[rules.ours]\n'})
    reply = measure(Request(repo=repo.path), Order(base=sha, head=sha, job="job", request=""))
    assert list(reply.measurements.results) == ["base", "head"]


def test_a_short_sha_is_refused(repo, tmp_path):
    sha = repo.commit()
    options = [f"--base={sha}", f"--head={sha[:7]}", "--job=job", f"--output={tmp_path}/out"]
    done = run_cli("measure", *options, cwd=repo.path)
    assert (done.returncode, "full id of a commit" in done.stderr) == (2, True)


@pytest.mark.long
def test_both_machines_plan_every_kind_alike(repo, tmp_path, docker_that):
    docker_that("run) exit 9;;")
    kinds = {
        "flops": {"command": None, "adapter": "nemo-rl"},
        "mfu": {"command": None, "model": "Qwen3-0.6B", "seq_lens": "8x5,4"},
        "golden": {"checks": ['data["loss"]["1"] < 1']},
        "speed": {},
        "tests": {},
    }
    jobs = (job(kind, kind, image=IMAGE, setup=["make"], **keys) for kind, keys in kinds.items())
    settings = {".reviewbot.toml": "".join(each[".reviewbot.toml"] for each in jobs)}
    lane = {"tests/run.sh": 'cd "$(dirname "$0")"\npytest unit\n', "tests/unit/test_a.py": "a = 1"}
    plans = {}

    class Recorder:
        def run(self, review, job, plan, cancel):
            plans[job.name] = digest(plan)
            raise CannotRun("recorded")

    head = {"tests/unit/test_a.py": "a = 2", "tests/unit/test_b.py": "", ".reviewbot.toml": ""}
    verify_change(repo, settings | lane, head, runner=Recorder())
    repo.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    commits = {"base": repo.git("rev-parse", "HEAD~1"), "head": repo.git("rev-parse", "HEAD")}
    for kind in kinds:
        reply = measure(Request(repo=tmp_path / "clone"), Order(**commits, job=kind, request=""))
        assert reply.plan == plans[kind], reply.error

"""Code for CUDA and NCCL, run on the CPU."""

import json
import sys

import pytest

from reviewbot.runs.emulation import most_ranks
from tests.runs.jobs import job, verify_change
from tests.runs.parallel import COMMAND, TRAINER, TWO
from tests.runs.support import runner_of
from tests.support import call_cli
from tests.support.programs import needs_bwrap

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
ON_CUDA = """
    import io, json, os, torch
    from torch import distributed
    from torch.distributed.device_mesh import init_device_mesh

    assert torch.cuda.is_available() and torch.cuda.device_count() == 2
    rank = int(os.environ["LOCAL_RANK"])
    torch.cuda.set_device(rank)
    distributed.init_process_group("nccl", device_id=torch.device("cuda", rank))
    assert init_device_mesh("cuda", (2,)).size() == 2

    layer = torch.nn.Linear(2, 2, device=torch.cuda.current_device()).cuda().to("cuda:0")
    with torch.device("cuda"), torch.cuda.stream(torch.cuda.Stream()), torch.cuda.nvtx.range("a"):
        x = torch.ones(2, pin_memory=True).pin_memory().to(0, non_blocking=True)
    assert x.is_cuda and x.type() == "torch.cuda.FloatTensor"
    with torch.autocast("cuda", torch.bfloat16):
        assert layer(x).dtype == torch.bfloat16
    layer(x).sum().backward()
    torch.optim.Adam(layer.parameters()).step()  # which must know that it is on the CPU

    assert abs(torch.full((10**7,), 0.1).norm() / 10**2.5 - 1) < 1e-6
    state, first = torch.cuda.get_rng_state(), torch.rand(1, device="cuda")
    torch.cuda.set_rng_state(state)
    assert torch.rand(1, device="cuda") == first
    assert isinstance(torch.Generator("cuda"), torch.Generator)
    torch.save(x, file := io.BytesIO())
    x = torch.load(io.BytesIO(file.getvalue()), map_location="cuda:0") * (rank + 1)
    distributed.reduce_scatter_tensor(part := x[:1] * 0, x, distributed._make_nccl_premul_sum(2.0))
    distributed.all_reduce(x, distributed.ReduceOp.AVG)
    distributed.barrier(device_ids=[rank])
    with open(f"{os.environ['REVIEWBOT_OUTPUT']}/{rank}.json", "w") as file:
        json.dump({"sum": {"1": part.item() + x[0].item()}}, file)
    distributed.destroy_process_group()
    try:
        torch.cuda.CUDAGraph()
    except RuntimeError as error:
        assert "cannot be emulated: a CUDA graph" in str(error)
    else:
        raise AssertionError
"""
WRITES = "import os; open(os.environ['REVIEWBOT_OUTPUT'] + '/m.json', 'w').write({!r})"


def logging(loss):
    return {"run.py": WRITES.format(json.dumps({"loss": {"1": loss}}))}


@pytest.mark.long
def test_what_code_for_cuda_asks_of_torch(repo):
    command = [*TORCHRUN, "--nproc-per-node=gpu", "run.py"]
    settings = job("same-output", command=command, gpus=2, emulate_cuda=True)
    head = {"run.py": ON_CUDA}
    base = settings | {"run.py": WRITES.format('{"sum": {"1": 0}}').replace("m.json", "1.json")}
    [run] = verify_change(repo, base, head).runs
    assert "`0` at base and `7.5` at head" in run.details[0], run


@needs_bwrap
@pytest.mark.long
def test_a_hang_names_the_collective_that_each_rank_waits_in(repo):
    settings = job("layouts", command=COMMAND, layout=TWO, emulate_cuda=True, hang_timeout=1)
    reduction = "        distributed.all_reduce(weight.grad, group=group)\n"
    stray = "        if group.rank():\n            distributed.barrier()\n"
    head = {"sharding.py": TRAINER["sharding.py"].replace(reduction, stray + reduction)}
    base = settings | TRAINER
    [finding] = verify_change(repo, base, head, runner=runner_of("sandbox")).findings
    assert finding.summary.endswith(
        "`dp2` hangs: rank 0 waits in `all_reduce` over ranks 0 and 1 at `sharding.py:19`; "
        "rank 1 waits in `barrier` over ranks 0 and 1 at `sharding.py:18`."
    )
    assert (finding.path, finding.line) == ("sharding.py", 18)


@pytest.mark.parametrize(("loss", "status"), [(2, "passed"), (3, "failed")])
def test_an_emulated_run_is_held_to_the_base_and_never_to_the_golden(repo, loss, status):
    base = job("golden", golden="gold.json", gpus=1, emulate_cuda=True) | logging(2)
    base["gold.json"] = json.dumps({"loss": {"1": 3}})
    report = verify_change(repo, base, logging(loss), description="The loss matches the golden.")
    assert (report.runs[0].status, report.claims[0].verdict) == (status, "unverified")
    assert "the emulated base's" in report.runs[0].summary


@pytest.mark.parametrize(
    ("kind", "keys", "says"),
    [
        ("speed", {}, "Emulation shows nothing of speed"),
        ("same-output", {"gpus": most_ranks() + 1}, f"with cores to emulate {most_ranks()}"),
        ("same-output", {"env": {"LOCAL_WORLD_SIZE": "9999"}}, "`9999 ranks on cores for"),
    ],
)
def test_what_cannot_be_emulated_is_skipped_with_its_cause(repo, kind, keys, says):
    report = verify_change(repo, job(kind, emulate_cuda=True, **keys) | logging(1), logging(2))
    assert (report.runs[0].status, says in report.runs[0].summary) == ("skipped", True)


def test_a_kernel_that_only_the_head_needs_is_no_crash_of_the_changes(repo):
    head = {"run.py": "device = 'cpu'\nassert device == 'cuda'"}
    report = verify_change(repo, job("same-output", emulate_cuda=True) | logging(1), head)
    assert (report.findings, "cannot be emulated" in report.runs[0].summary) == ((), True)


def test_the_option_emulates_any_job_and_the_report_says_so(repo):
    repo.commit(job("same-output", gpus=1) | {"run.py": "print(1)"})
    assert "needs 1 GPU" in call_cli("verify", cwd=repo.path).stdout
    shown = call_cli("verify", "--emulate-cuda", cwd=repo.path).stdout
    assert "`job` (same-output, emulated on a CPU) passed" in shown

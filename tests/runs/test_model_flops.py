"""A `flops` job that also counts the repository's model."""

import json

import pytest

from reviewbot import count_flops
from reviewbot.runs.plan import Result
from tests.runs.jobs import Reporting, job, verify_change
from tests.support import ROOT

TRAINER = ROOT / "fixtures/demo/trainer"
ADAPTER = "tools/flops_adapter.py"
FILES = {
    name: (TRAINER / name).read_text()
    for name in (ADAPTER, "config.json", "tiny/attention.py", "tiny/flops.py", "tiny/model.py")
}
LENGTHS = ["64x2", "32"]
OURS = [count_flops("gpt2", each).flops for each in LENGTHS]
EXECUTED = count_flops("gpt2", "64", convention="executed").flops


def counting(models, seq_lens, adapter=ADAPTER):
    keys = {"adapter": adapter, "models": models, "seq_lens": seq_lens, "count_model": True}
    return job("flops", command=None, trace=False, **keys)


# The number of heads chooses what attention does.
ATTENTION = """
    import torch
    from tiny import eager
    def attend(query, key, value):
        heads = query.shape[1]
        if heads == 16:
            query.sum().item()
        if heads == 12:
            torch._grouped_mm(query[0], key[0].mT)
        fused = torch.nn.functional.scaled_dot_product_attention
        return (fused if heads == 128 else eager.attend)(query, key, value)
"""


@pytest.mark.long
def test_the_trainer_is_counted_and_its_doubled_matmul_is_caught(repo):
    """One job for all the models, since starting torch is most of its time."""
    tiny = json.loads(FILES["config.json"])
    configs = {
        "tiny.json": tiny,
        "huge.json": tiny | {"num_attention_heads": 128, "hidden_size": 2**14, "vocab_size": 2**22},
        "reads.json": tiny | {"num_attention_heads": 16},
        "grouped.json": tiny | {"num_attention_heads": 12, "hidden_size": 96},
    }
    files = FILES | counting([*configs, "Qwen3-0.6B"], ["4096x2,512"])
    files |= {name: json.dumps(config) for name, config in configs.items()} | {
        "tiny/eager.py": FILES["tiny/attention.py"],
        "tiny/attention.py": ATTENTION,
        ADAPTER: FILES[ADAPTER].replace("Model(config)", "Model(config).to(torch.bfloat16)"),
    }
    logits = "self.logits(norm(self.layers(self.embed(tokens))))"
    twice = "self.logits(x := norm(self.layers(self.embed(tokens)))) + self.logits(x)"
    head = {"tiny/model.py": FILES["tiny/model.py"].replace(logits, twice)}
    [run] = verify_change(repo, files, head).runs
    told = " ".join([run.summary, *run.details])
    assert run.status == "failed"
    for name in ("tiny.json", "huge.json"):
        ours = count_flops(configs[name], "4096x2,512")
        assert f"for {ours.flops + ours.parts['logits']:,}; the base was right." in told
    assert "more than at the base, and the function gives the same" in run.summary
    assert "`tiny/attention.py:6: it needs a tensor's values" in told
    assert "torch cannot count aten._grouped_mm" in told
    assert "`Qwen3-0.6B` was not counted on fake tensors: `the model takes no head_dim`" in told


def test_an_adapter_without_the_function_is_an_error(repo):
    files = counting(["gpt2"], ["8"]) | {ADAPTER: "def flops(*_): return 1"}
    [run] = verify_change(repo, files, {}).runs
    assert run.status == "error"
    assert "needs the adapter to define `train_step(config, seq_len)`" in run.summary


def judged(repo, base, head, description=None):
    """A side is its function and its model, as multiples of our count. A model may be a cause."""
    tasks = {}
    for side, (formula, model) in {"base": base, "head": head}.items():
        tasks[side] = {"flops.json": json.dumps([each * formula for each in OURS])}
        if isinstance(model, int | float):
            model = EXECUTED + round((model - 1) * OURS[0] / 2)
        is_result = isinstance(model, Result)
        tasks[f"model at {side}"] = model if is_result else {"counts.json": json.dumps([model])}
    files, runner = counting(["gpt2"], LENGTHS, "nemo-rl"), Reporting(**tasks)
    return verify_change(repo, files, {}, runner=runner, description=description)


CRASH = Result(status=1, seconds=1, log_tail="ImportError: no torch")


@pytest.mark.parametrize(
    ("base", "head", "status", "says"),
    [
        ((1, 1), (1, 1), "passed", "with the real model in 1 of 1 case, and with the exact"),
        ((1, 1), (1.1, 1), "failed", "10.0% high, and our count is right"),
        ((1, 1), (1, 1.25), "failed", "The model does 25.0% more than at the base"),
        ((1, 1), (1.25, 1.25), "passed", "The function is right, and our count is 20.0% low"),
        ((1, 1.25), (1, 1.25), "passed", "makes none of the others worse"),
        ((1, 1.25), (1.25, 1.25), "passed", "Not judged, for want of a real count: `gpt2` at `32`"),
        ((1.25, 1.25), (1, 1.25), "failed", "Our own count is off the real `gpt2`"),
        ((1, "new"), (1, 1.25), "passed", "the head's count stands for both: `new`"),
        ((1, 1), (1, "routing"), "skipped", "`gpt2` can no longer be counted"),
        ((1, 1.25), (1.25, "routing"), "skipped", "so it judges nothing"),
        ((1, CRASH), (1, CRASH), "skipped", "`ImportError: no torch`"),
        ((1, CRASH), (1.1, CRASH), "failed", "Against the exact count"),
        ((1, 1), (1, -1), "error", "malformed"),
    ],
)
def test_it_fails_only_where_the_function_and_the_model_part(repo, base, head, status, says):
    [run] = judged(repo, base, head).runs
    assert run.status == status
    assert says in " ".join([run.summary, *run.details])


@pytest.mark.parametrize(
    ("description", "head", "verdict"),
    [
        ("FLOPs are unchanged.", (1, 1), "verified"),
        ("FLOPs are unchanged.", (1, 1.25), "refuted"),
        ("FLOPs are unchanged.", (1, "routing"), "unverified"),
        ("FLOPs match.", (1, 1.25), "refuted"),
    ],
)
def test_the_model_bears_on_claims(repo, description, head, verdict):
    assert [claim.verdict for claim in judged(repo, (1, 1), head, description).claims] == [verdict]

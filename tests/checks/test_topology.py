import json
import re
import textwrap

import pytest

from reviewbot.errors import ReviewError
from tests.support import ROOT, said

RULE = "topology"
DOC = (ROOT / "docs/topology.md").read_text()
SETTINGS, BASE, SMALL, OUTPUT = re.findall(r"(?s)```\w+\n(.*?)```", DOC)
ACME = {".reviewbot.toml": SETTINGS, "configs/base.yaml": BASE, "configs/small.yaml": SMALL}


def pack(name):
    return {".reviewbot.toml": f"packs = ['{name}']"}


def assert_says(findings, phrase):
    assert [phrase in finding.summary for finding in findings] == [True] * bool(phrase), findings


def test_the_documented_example(repo):
    head = {"configs/base.yaml": BASE.replace("tensor: 2", "tensor: 4")}
    (finding,) = repo.review_change(RULE, ACME, head)
    assert [line.strip() for line in said(finding).splitlines()] == OUTPUT.splitlines()
    places = [(step.place.path, step.place.line) for step in finding.evidence if step.place]
    assert places == [("configs/small.yaml", 2), ("configs/base.yaml", 2), ("configs/base.yaml", 2)]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"tp * pp"', '"tp * ppp"', "`derived.replica` uses the unknown name `ppp`. Did you mean"),
        ('"tp * pp"', '"tp *"', "derived.replica`: it is not an expression"),
        ('"tp * pp"', '"tp * dp"', "cycle"),
        ('"tp * pp"', '"maxi(tp)"', "Did you mean `max`"),
        ("{batch}", "{size}", "unknown name `size`"),
        (', programs = ["train.py"]', "", "a shell source needs `programs`"),
        ("launchers =", "calls =", "a yaml source takes no `calls`"),
        ("launchers =", "launcher =", "Did you mean `launchers`"),
        ('"--tp"], default = 1', '"--tp"], default = 1, assume = 2', "not both"),
        ('key = ["parallel.tensor", "--tp"], ', "", "needs `key`, `path`, `comment` or `assume`"),
    ],
)
def test_bad_settings_are_explained(repo, old, new, problem):
    with pytest.raises(ReviewError, match=re.escape(problem)):
        repo.review_change(RULE, {".reviewbot.toml": SETTINGS.replace(old, new)}, {})


@pytest.mark.parametrize("name", ["run", "source"])
def test_a_value_may_have_any_name(repo, name):
    base = ACME | {".reviewbot.toml": re.sub(r"(?<![-.])\btp\b", name, SETTINGS)}
    head = {"configs/base.yaml": BASE.replace("tensor: 2", "tensor: 4")}
    (finding,) = repo.review_change(RULE, base, head)
    assert "`parallel.tensor` at 2" in finding.actions[0].text


def test_what_was_already_broken_is_not_reported_even_if_moved(repo):
    broken = SMALL.replace("4", "6") + "# a note\n" * 9
    head = {"configs/small.yaml": None, "configs/tiny.yaml": broken.replace("6", "7")}
    assert repo.review_change(RULE, ACME | {"configs/small.yaml": broken}, head) == ()


def test_a_missing_parent_is_admitted(repo):
    repo.commit(ACME)
    repo.commit({"configs/base.yaml": None})
    assert [gap.path for gap in repo.review(RULE).not_checked] == ["configs/small.yaml"]


def test_an_unknown_value_is_named_but_no_finding(repo):
    repo.commit(ACME)
    repo.commit({"configs/small.yaml": SMALL.replace("4", "'${oc.env:GPUS,3}'")})
    report = repo.review(RULE)
    assert report.findings == ()
    assert "configs/small.yaml" in report.checked[0].details[0]


@pytest.mark.parametrize(
    ("script", "command", "path"),
    [
        ("small", "N=6\npython t.py --config $CONFIG ++cluster.gpus=$N", "configs/small.yaml"),
        ("smoke", "python t.py --config configs/small.yaml cluster.gpus=6", "jobs/smoke.sh"),
        ("small", "python t.py --config $CONFIG cluster.gpus=$(count)", None),
        ("small", "python t.py --config $CONFIG cluster.gpus=6 $(more)", None),
        ("small", "# python t.py --config $CONFIG cluster.gpus=6", None),
    ],
)
def test_a_changed_launcher(repo, script, command, path):
    findings = repo.review_change(RULE, ACME, {f"jobs/{script}.sh": command})
    assert [finding.path for finding in findings] == [path] * bool(path)


@pytest.mark.parametrize("script", ["jobs/small.sh", "configs/launch.sh"])
def test_a_launcher_can_make_a_config_fit(repo, script):
    base = ACME | {script: "python t.py --config ${CONFIG} cluster.gpus=8"}
    assert repo.review_change(RULE, base, {"configs/small.yaml": SMALL.replace("4", "1")}) == ()


def test_a_deleted_launcher_leaves_the_config_as_it_stands(repo):
    base = ACME | {"configs/small.yaml": SMALL.replace("4", "1")}
    base["jobs/small.sh"] = "python t.py --config $CONFIG cluster.gpus=8"
    assert_says(repo.review_change(RULE, base, {"jobs/small.sh": None}), "1 GPUs")


@pytest.mark.parametrize(
    ("script", "phrase"),
    [
        ('A=(--tp 4\n--pp=2)\nN=4\npython train.py --gpus $N "${A[@]}"', "TP 4 x PP 2"),
        ("python train.py --gpus 4 --tp 8 --tp 2 --batch 8", ""),
        ("python train.py --gpus ${N:-4} --tp 8", ""),
        ("python train.py --gpus ${1:-4} --tp 8", ""),
        ("python convert.py --gpus 4 --tp 8", ""),
        ("echo python train.py --gpus 4 --tp 8", ""),
        ("A=(--tp 8)\nif [ -n $X ]; then A+=(--tp 4); fi\npython train.py --gpus 4 ${A[@]}", ""),
        ("python train.py --gpus 8 --batch 4", "among 8 replicas"),
        ("python train.py $(sizes) --gpus 8 --batch 4", ""),
        ("python train.py --gpus 8 --batch 4 --fast $SIZE_ARGS", ""),
    ],
)
def test_shell_flags(repo, script, phrase):
    assert_says(repo.review_change(RULE, ACME, {"scripts/a.sh": script}), phrase)


def test_a_sourced_file_is_followed_and_pointed_at(repo):
    script = 'source "$(dirname $0)/sizes.sh"\npython train.py --gpus 4 $SIZES'
    base = ACME | {"scripts/a.sh": script, "scripts/sizes.sh": '\n# sizes\nSIZES="--tp 4"'}
    (finding,) = repo.review_change(RULE, base, {"scripts/sizes.sh": '# sizes\nSIZES="--tp 8"'})
    assert (finding.path, finding.origin) == ("scripts/a.sh", "made-stale")
    assert (finding.evidence[1].place.path, finding.evidence[1].place.line) == (
        "scripts/sizes.sh",
        2,
    )


NEMO = {
    "cluster.num_nodes": 2,
    "cluster.gpus_per_node": 8,
    "grpo.num_prompts_per_step": 8,
    "grpo.num_generations_per_prompt": 8,
    "policy.train_global_batch_size": 32,
    "policy.train_micro_batch_size": 1,
    "policy.megatron_cfg.enabled": True,
    "policy.generation.backend": "vllm",
}
TP, CP, EP = (
    f"policy.megatron_cfg.{name}_parallel_size"
    for name in ("tensor_model", "context", "expert_model")
)
APART = {
    "policy.generation.colocated.enabled": False,
    "policy.generation.colocated.resources": {"num_nodes": 1, "gpus_per_node": 8},
}
TEACHERS = {
    "enabled": True,
    "teacher_model_by_agent_name": {"a": "big", "b": "big"},
    "non_colocated_teachers": {"enabled": True},
}


def nested(flat):
    root = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        section = root
        for each in sections:
            section = section.setdefault(each, {})
        section[name] = value
    return json.dumps(root)


@pytest.mark.parametrize(
    ("values", "phrase"),
    [
        ({TP: 8, CP: 2, EP: 16}, ""),
        ({TP: 8, CP: 2, **APART}, "8 training GPUs"),
        ({EP: 32}, "EP 32"),
        ({**APART, "cluster.num_nodes": 1}, "leave 0 GPUs"),
        ({**APART, TP: 8, CP: 2, "cluster.num_nodes": 4, "on_policy_distillation": TEACHERS}, ""),
        ({"policy.train_global_batch_size": 8}, "among DP 16"),
        ({"policy.train_micro_batch_size": 4}, "micro batch 4"),
        ({"policy.train_micro_batch_size": 4, "policy.sequence_packing.enabled": True}, ""),
        ({"grpo.num_prompts_per_step": 6}, "48 samples"),
        ({"loss_fn.force_on_policy_ratio": True}, "on-policy"),
        ({**APART, "policy.generation.vllm_cfg.tensor_parallel_size": 16}, "8 generation GPUs"),
    ],
)
def test_nemo_rl(repo, values, phrase):
    head = {"examples/a.yaml": nested(NEMO | values)}
    assert_says(repo.review_change(RULE, pack("nemo-rl"), head), phrase)


def megatron(tp=4, gpus=8, scope="mr"):
    return {
        "tests/test_utils/recipes/h100/gpt.yaml": f"""
            spec: {{model: gpt, nodes: 1, gpus: {gpus}, script: run}}
            products:
              - test_case: [small]
                products:
                  - {{environment: [dev, lts], scope: [{scope}]}}
        """,
        "tests/functional_tests/test_cases/gpt/small/model_config.yaml": f"""
            MODEL_ARGS:
              --tensor-model-parallel-size: {tp}
              --micro-batch-size: 1
              --global-batch-size: 8
        """,
    }


@pytest.mark.parametrize(
    ("base", "head", "phrase"),
    [
        ({}, {"tp": 16}, "8 GPUs are not a multiple of TP 16"),
        ({}, {"gpus": 2}, "2 GPUs"),
        ({}, {"gpus": 1}, ""),
        ({}, {"tp": 2}, ""),
        ({}, {"tp": 16, "scope": "mr-broken"}, ""),
        ({"tp": 16, "scope": "mr-broken"}, {"tp": 16}, "TP 16"),
        ({"tp": 16}, {"tp": 16, "scope": "nightly"}, ""),
    ],
)
def test_megatron_lm(repo, base, head, phrase):
    before = pack("megatron-lm") | megatron(**base)
    assert_says(repo.review_change(RULE, before, megatron(**head)), phrase)


def launcher(body):
    return (
        "GPUS = 8\nSMALL = False\n"
        "def tensor(size):\n    return f'--tensor-model-parallel-size {size} '\n"
        "def execute(cli):\n"
        "    flags = f'--actor-num-gpus-per-node {GPUS} ' '--colocate '\n"
        f"{textwrap.indent(body, '    ')}\n"
        "    U.execute_train(train_args=f'{flags} {U.wandb_args()}')\n"
    )


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("flags += tensor(GPUS * 2)", "TP 16"),
        ("flags += tensor(2 if SMALL else 3)", "TP 3"),
        (
            "more = ['--context-parallel-size']\nmore.append(str(3))\nflags += ' '.join(more)",
            "CP 3",
        ),
        ("flags += tensor(3)\nif cli.fast:\n    flags += '--fast '", "TP 3"),
        ("flags += tensor(3)\nif cli.fast:\n    flags += tensor(2)", ""),
        ("if SMALL:\n    flags += tensor(3)", ""),
        ("flags += tensor(cli.tp)", ""),
        ("n = 3\nfor n in cli.sizes:\n    pass\nflags += tensor(n)", ""),
        ("flags += tensor(3)\nflags = flags.replace('3', '2')", ""),
        ("flags += tensor(3) + '--train-backend fsdp'", ""),
        ("unused = tensor(3)", ""),
        ("flags += '--rollout-batch-size 4 --global-batch-size 8'", "4 samples cannot fill"),
        ("flags += '--rollout-batch-size 12 --global-batch-size 8'", ""),
        ("flags += '--rollout-batch-size 4 --global-batch-size 8 ' + shared()", ""),
        ("flags += '--rollout-num-gpus-per-engine 16'", "8 rollout GPUs"),
        ("flags += '--rollout-num-gpus-per-engine 3'", ""),
        ("flags += '--actor-num-nodes 3 --rollout-num-gpus-per-engine 16'", "short of nodes"),
        ("flags += '--actor-num-nodes 4 --rollout-num-gpus-per-engine 16'", ""),
    ],
)
def test_python_flags(repo, body, phrase):
    head = {"tests/e2e/test_a.py": launcher(body)}
    assert_says(repo.review_change(RULE, pack("miles"), head), phrase)


def test_python_values_point_at_their_own_lines(repo):
    body = "flags += (\n    '--fast '\n    '--tensor-model-parallel-size 3 '\n)"
    (finding,) = repo.review_change(RULE, pack("miles"), {"scripts/a.py": launcher(body)})
    assert [step.place.line for step in finding.evidence if step.place] == [1, 9]


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ("tp_size=2, cp_size=1, ep_size=2", ""),
        ("tp_size=2, cp_size=2, ep_size=2", "TP 2 x PP 3 x CP 2"),
        ("tp_size=2, cp_size=1, ep_size=4", "EP 4 x PP 3"),
        ("cp_size=4", ""),
        ("rollout_num_gpus_per_engine=4", ""),
        ("rollout_num_gpus_per_engine=8", "6 rollout GPUs"),
        ("rollout_num_gpus_per_engine=8, colocate=False, rollout_num_gpus=8", ""),
        ("rollout_num_gpus_per_engine=8, **rest", ""),
    ],
)
def test_keywords(repo, keywords, phrase):
    head = {"tests/e2e/test_a.py": f"CASE = CaseConfig(num_gpus_per_node=6, pp_size=3, {keywords})"}
    assert_says(repo.review_change(RULE, pack("miles"), head), phrase)


@pytest.mark.parametrize(
    ("gpus", "engine", "phrase"),
    [(8, 4, ""), (9, 4, ""), (8, 3, "only 6 of the 8 training ranks"), (4, 2, "only 4 of the 8")],
)
def test_nemo_rl_rounds_sglang_down_but_needs_an_engine_on_each_rank(repo, gpus, engine, phrase):
    server = {"sglang_server_config": {"num_gpus": gpus, "num_gpus_per_engine": engine}}
    generation = {"backend": "sglang", "colocated": {"enabled": True}, "sglang_cfg": server}
    recipe = {
        "cluster": {"num_nodes": 1, "gpus_per_node": 8},
        "grpo": {"num_prompts_per_step": 8},
        "policy": {"dtensor_cfg": {"enabled": True}, "generation": generation},
    }
    head = {"examples/configs/a.yaml": json.dumps(recipe)}
    assert_says(repo.review_change(RULE, pack("nemo-rl"), head), phrase)


def test_a_call_that_should_fail_is_no_recipe(repo):
    call = "CaseConfig(num_gpus_per_node=6, rollout_num_gpus_per_engine=8)"
    head = {"tests/e2e/test_a.py": f"with pytest.raises(ValueError):\n    {call}"}
    assert repo.review_change(RULE, pack("miles"), head) == ()


PLAIN_RECIPES = {
    "nemo_rl/__init__.py": (
        "examples/a.yaml",
        "cluster: {num_nodes: 1, gpus_per_node: 8}\n"
        "policy: {megatron_cfg: {enabled: true, tensor_model_parallel_size: %d}}",
    ),
    "pretrain_gpt.py": (
        "run.sh",
        "torchrun --nproc_per_node 8 pretrain_gpt.py --tensor-model-parallel-size %d",
    ),
    "miles/__init__.py": (
        "tests/test_a.py",
        "CASE = CaseConfig(num_gpus_per_node=8, tp_size=%d, pp_size=1, cp_size=1)",
    ),
}


@pytest.mark.parametrize("marker", PLAIN_RECIPES)
@pytest.mark.parametrize(("tp", "phrase"), [(3, "multiple of TP 3"), (0, "at least 1"), (4, "")])
def test_a_trimmed_copy_of_a_framework(repo, marker, tp, phrase):
    path, text = PLAIN_RECIPES[marker]
    assert_says(repo.review_change(RULE, {marker: "", path: text % 2}, {path: text % tp}), phrase)


@pytest.mark.parametrize("base", [{}, {"pretrain_gpt.py": "", ".reviewbot.toml": "packs = []"}])
def test_with_no_framework_the_rule_says_so(repo, base):
    path, text = PLAIN_RECIPES["pretrain_gpt.py"]
    repo.commit({path: text % 2, **base})
    repo.commit({path: text % 3})
    report = repo.review(RULE)
    assert report.findings == ()
    assert "no framework is declared" in repr(report)

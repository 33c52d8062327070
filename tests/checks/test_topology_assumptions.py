import json

from tests.support import said

SETTINGS = r"""
[rules.topology.frameworks.acme]
unset = ["none"]
sources.configs = { kind = "yaml", files = ["*.yaml"] }
derived.world = "nodes * gpus"
constraints.fit = { require = "world % tp == 0", message = "TP {tp} does not divide {world}" }

[rules.topology.frameworks.acme.values]
tp = { key = "tp", default = 1 }
nodes = { key = "nodes", path = '-(\d+)n', comment = '(\d+) nodes', assume = 1 }
gpus = { key = "gpus", assume = [8, 4] }
"""


def verdicts(findings):
    return {each.path: (each.severity, each.summary.partition("` ")[2]) for each in findings}


def test_what_is_assumed_is_named_and_softens_a_finding(repo):
    base = {
        "stated.yaml": "tp: 16\ngpus: 8",
        "still-assumed.yaml": "tp: 32\ngpus: 8",
        "always-broken.yaml": "tp: 5\nnodes: 1",
        "reworded.yaml": "# On 8 nodes\ntp: 64\ngpus: 8",
    }
    head = {
        "stated.yaml": "tp: 16\ngpus: 8\nnodes: 1",
        "still-assumed.yaml": "tp: 64\ngpus: 8",
        "always-broken.yaml": "tp: 5\nnodes: 1\ngpus: 8",
        "reworded.yaml": "# On 4 nodes\ntp: 64\ngpus: 8",
        "fits-2n.yaml": "# Once 1 nodes\ntp: 16",
        "named-2n.yaml": "tp: 32\ngpus: 8",
        "key-wins-1n.yaml": "tp: 16\nnodes: 2",
        "disputed.yaml": "# 1 nodes\n# 2 nodes\ntp: 3",
        "string.yaml": "note: 'a # 3 nodes'\ntp: 2\ngpus: 2",
        "none.yaml": "tp: 256\nnodes: none\ngpus: 8",
        "either-way.yaml": "nodes: 1\ntp: 3",
    }
    found = repo.review_change("topology", {".reviewbot.toml": SETTINGS, **base}, head)
    assert verdicts(found) == {
        "stated.yaml": ("blocker", "cannot run: TP 16 does not divide 8."),
        "either-way.yaml": ("blocker", "cannot run: TP 3 does not divide 8."),
        "reworded.yaml": ("warning", "cannot run, assuming `nodes = 4`: TP 64 does not divide 32."),
        "named-2n.yaml": ("warning", "cannot run, assuming `nodes = 2`: TP 32 does not divide 16."),
        "none.yaml": ("warning", "cannot run, assuming `nodes = 1`: TP 256 does not divide 8."),
    }
    texts = {each.path: said(each) for each in found}
    assert "since `gpus` is not set; the recipe fails with `4` too." in texts["either-way.yaml"]
    assert "`nodes = 4` is assumed from the comment `On 4 nodes`." in texts["reworded.yaml"]
    assert "`nodes = 2` is assumed from `-2n` in the path." in texts["named-2n.yaml"]
    assert "They would with `nodes` at 32" in texts["none.yaml"]


def recipe(ci=None, batch=(64, 1), comment="", **sizes):
    sections = {
        "recipe": "TrainFinetuneRecipeForNextTokenPrediction",
        "step_scheduler": {"global_batch_size": batch[0], "local_batch_size": batch[1]},
        "distributed": {"dp_size": "none", "cp_size": None, **sizes},
        "ci": ci,
    }
    return "\n".join([f"# {comment}", *(f"{k}: {json.dumps(v)}" for k, v in sections.items())])


TWO = {"nodes": 2}
AUTOMODEL = {
    "llm_finetune/fits": (recipe(TWO, ep_size=16), None, ""),
    "llm_finetune/tp": (recipe(TWO, tp_size=3), "blocker", "16 GPUs are not a multiple of TP 3"),
    "llm_finetune/ep": (recipe(TWO, ep_size=32), "blocker", "not a multiple of EP 32"),
    "llm_finetune/ep_in_ci": (recipe(TWO | {"ep_size": 16}, ep_size=64), None, ""),
    "llm_finetune/no_nodes": (recipe(ep_size=32), "warning", "`ci.nodes` at 4"),
    "llm_pretrain/not_in_ci": (recipe(ep_size=32), None, ""),
    "llm_pretrain/own_dp": (recipe(dp_size=4, ep_size=8), "blocker", "not a multiple of EP 8"),
    "llm_finetune/dp": (recipe(TWO | {"nproc_per_node": 1}, dp_size=4), "blocker", "match 2 GPUs"),
    "llm_finetune/skipped": (recipe(TWO | {"known_issue_id": "A-1"}, tp_size=3), None, ""),
    "llm_finetune/phase": (
        recipe(TWO | {"release": {"distributed.tp_size": 2}}, tp_size=3),
        None,
        "",
    ),
    "llm_benchmark/batch": (recipe(TWO, (8, 1)), "warning", "assuming `gpus_per_node = 8`"),
    "llm_benchmark/batch_gb200": (recipe(TWO, (8, 1)), None, ""),
    "llm_benchmark/said": (recipe(TWO, (8, 1), "On 2x4 GB200"), None, ""),
    "llm_benchmark/said_ep": (recipe(TWO, comment="For GB200", ep_size=16), "warning", "`gb200 ="),
    "llm_benchmark/both": (recipe(TWO, comment="H100, or GB200 x 4", ep_size=16), None, ""),
    "llm_benchmark/twin": (recipe(TWO, comment="See a_gb200.yaml", ep_size=16), None, ""),
    "llm_benchmark/tagged": (
        recipe(TWO | {"cluster_tag": "gb200"}, ep_size=16),
        "blocker",
        "EP 16",
    ),
    "vlm_finetune/replicas": (recipe(dp_size=8, dp_replicate_size=8), "blocker", "8 replicas"),
    "vlm_finetune/pp": (recipe(pp_size=2), "blocker", "needs a `distributed.pipeline`"),
    "vlm_finetune/shallow": (recipe(pp_size=2, pipeline={}), "blocker", "cannot fill PP 2"),
    "vlm_finetune/uneven": (
        recipe(batch=(20, 5), pp_size=2, pipeline={"pp_microbatch_size": 2}),
        "blocker",
        "micro batch of 2",
    ),
    "vlm_finetune/old_fault": (recipe(TWO, (4, 1), pp_size=2), "warning", "a global batch of 4"),
    "vlm_finetune/ddp": (recipe(strategy="ddp", tp_size=2), "blocker", "with DDP"),
    "vlm_finetune/mfsdp": (recipe(strategy="megatron_fsdp", ep_size=2), "blocker", "Megatron FSDP"),
    "diffusion/finetune/a": (recipe(TWO, (4, 1)), None, ""),
}


def test_automodel(repo):
    base = {"nemo_automodel/components/a.py": "", "nemo_automodel/recipes/a.py": ""}
    base["examples/vlm_finetune/old_fault.yaml"] = recipe(TWO, pp_size=2)
    cases = {f"examples/{name}.yaml": case for name, case in AUTOMODEL.items()}
    found = repo.review_change("topology", base, {path: cases[path][0] for path in cases})
    expected = [(path, severity) for path, (_, severity, _) in cases.items() if severity]
    assert sorted((each.path, each.severity) for each in found) == sorted(expected)
    for each in found:
        assert cases[each.path][2] in said(each)


def test_the_overrides_of_a_recipes_own_commands_count(repo):
    start = "python train.py --config {}.yaml nodes={}\n".format
    head = {
        "train.py": "parser.add_argument('--config')",
        **{f"{n}.yaml": "tp: 16\nnodes: 1\ngpus: 8" for n in ("mended", "shown", "short", "lent")},
        "jobs/run.sh": start("mended", 2) + start("short", 3),
        "README.md": f"```bash\n{start('shown', 4)}```",
        "tests/smoke.sh": start("lent", 2),
    }
    found = repo.review_change("topology", {".reviewbot.toml": SETTINGS}, head)
    assert verdicts(found) == {
        "short.yaml": ("blocker", "cannot run: TP 16 does not divide 24."),
        "lent.yaml": ("blocker", "cannot run: TP 16 does not divide 8."),
    }


def test_a_marker_makes_no_old_fault_new(repo):
    marked, path = recipe(ep_size=32), "examples/llm_finetune/{}.yaml".format
    base = {"nemo_automodel/components/a.py": "", "nemo_automodel/recipes/a.py": ""}
    base[path("old")] = marked.replace("recipe:", "#")
    base[path("grown")] = recipe(ep_size=8).replace("recipe:", "#")
    found = repo.review_change("topology", base, {path("old"): marked, path("grown"): marked})
    assert [each.path for each in found] == [path("grown")]

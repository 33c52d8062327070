"""Each test is one review. A case is a name with its files, which spell that name as `NAME`."""

import textwrap

from reviewbot.repo.edits import apply_edits
from tests.support import said

RULE = "config-key"
DATACLASS = "from dataclasses import dataclass\n@dataclass\n"


def review(repo, broken, quiet, shared=None):
    """A file is one text for both sides, or a pair. Returns the findings by case."""
    sides = dict(shared or {}), {}
    for name, files in (broken | quiet).items():
        for path, texts in files.items():
            for side, text in zip(
                sides, [texts] * 2 if isinstance(texts, str) else texts, strict=True
            ):
                if text is not None or side is sides[1]:
                    text = text and textwrap.dedent(text).replace("NAME", name)
                    side[f"pkg/{name}/{path}"] = text
    found = {each.path.split("/")[1]: each for each in repo.review_change(RULE, *sides)}
    assert found.keys() == broken.keys()
    return found


def patched(repo, finding):
    (action,) = finding.actions
    return apply_edits((repo.path / finding.path).read_text(), action.edits)


def edit(text, old, new):
    assert old in text
    return text, text.replace(old, new)


def test_targets(repo):
    net = "class Net:\n    def __init__(self, width, NAME_opt=0): pass\n"
    net += "    @classmethod\n    def load(cls, path): pass\n"
    call = "model:\n  _target_: pkg.NAME.net.Net\n  width: 1\n  NAME_opt: 2\n"
    narrowed = edit(net, ", NAME_opt=0", "")

    def new(text, **files):
        return {"net.py": net, "a.yaml": (None, text)} | {f"{k}.py": v for k, v in files.items()}

    broken = {
        "misspelt": new(call.replace("net.Net", "net.Nett")),
        "moved": {"net.py": (net, "X = 1"), "new.py": ("", net), "a.yaml": call},
        "renamed": {"net.py": (net, None), "nets.py": (None, net), "a.yaml": call},
        "unexported": {
            "net.py": net,
            "__init__.py": ("from .net import Net", ""),
            "a.yaml": "_target_: pkg.NAME.Net",
        },
        "method": new("_target_: pkg.NAME.net.Net.lod"),
        "listed": new("hooks:\n  - _target_: torch.X\n  - _target_: pkg.NAME.net.Hook"),
        "plain": new("reward_fn: pkg.NAME.net.score"),
        "by_file": new("_target_: pkg/NAME/net.py:build"),
        "keyword": new(call.replace("width", "widht")),
        "also_by_hand": new(
            call.replace("net.Net", "net.Head") + "  depth: 1",
            net=net.replace("Net", "Head"),
            use="head = Head(1) if small else build(cfg.model)",
        ),
        "of_method": new("_component_: pkg.NAME.net.Net.load\nfile: a"),
        "lightning": new("class_path: pkg.NAME.net.Net\ninit_args: {depth: 1}"),
        "lost": {"net.py": narrowed, "a.yaml": call},
        "inherited": {
            "net.py": narrowed,
            "sub.py": "from pkg.NAME.net import Net\nclass Sub(Net): pass",
            "a.yaml": call.replace("net.Net", "sub.Sub"),
        },
        "retargeted": {
            "net.py": net + "def small(width): pass",
            "a.yaml": call,
            "b.yaml": (None, "defaults: [a, _self_]\nmodel: {_target_: pkg.NAME.net.small}"),
        },
        "required": {"net.py": edit(net, "width", "width, heads"), "a.yaml": call},
    }
    quiet = {
        "sound": new(call + "  _partial_: true\nlog: pkg.log\nlayer: model.layers.attention"),
        "foreign": new("_target_: transformers.models.Nothing\nx: 1"),
        "was_broken": {"net.py": net, "a.yaml": edit("_target_: pkg.NAME.net.No\nx: 1", "1", "2")},
        "popped": new(call + "  packed: true\n  sorted_out: 1", use="section.pop('packed', None)"),
        "any": {"net.py": edit(net, "NAME_opt=0", "**rest"), "a.yaml": call},
        "reexported": {
            "net.py": (net, "from pkg.NAME.other import Net"),
            "other.py": ("", net),
            "a.yaml": call,
        },
        "passed": {
            "net.py": edit(net, "width", "width, mesh"),
            "use.py": ("", "instantiate(cfg.model, mesh=1)"),
            "a.yaml": call,
        },
        "decorative": new(call + "  policy: 1") | {"old.yaml": call + "  size: 1"},
        "never_built": new(
            call.replace("model", "NAME_rng").replace("net.Net", "net.Rng") + "  exact: 1",
            net=net.replace("Net", "Rng"),
            use="rng = Rng(cfg.width)",
        ),
        "on_purpose": {"net.py": net, "tests/invalid.yaml": (None, "_target_: pkg.NAME.net.No")},
    }
    found = review(repo, broken, quiet, {"pkg/__init__.py": ""})
    warned = {name for name, each in found.items() if each.severity == "warning"}
    assert warned == {"plain", "required"}
    assert found["listed"].line == 3
    assert "pkg.misspelt.net.Net\n" in patched(repo, found["misspelt"])
    assert "pkg.moved.new.Net\n" in patched(repo, found["moved"])
    assert "  width: 1" in patched(repo, found["keyword"])


def test_interpolations(repo):
    text = "NAME_dir: a\nmodel:\n  NAME_size: 1\nx: ${model.NAME_size}\n"
    renamed = edit(text, "  NAME_size", "  NAME_sizes")
    broken = {
        "lost": {"a.yaml": renamed},
        "typo": {"a.yaml": (text, text + "y: ['${mul:${model.NAME_sise},2}']")},
        "flat": {"a.yaml": (None, text + "y: ${NAME_dirr}/b")},
        "child": {
            "a.yaml": ("model: {NAME_size: 1}", "model: {}"),
            "b.yaml": "defaults: a.yaml\nmodel: {y: '${.NAME_size}'}",
        },
        "group": {
            "model/big.yaml": ("NAME_size: 1", "width: 1"),
            "a.yaml": "defaults: [model: big]\nx: ${model.NAME_size}",
        },
    }
    quiet = {
        "outside": {"a.yaml": (None, text + "y: ${HOME} ${api_key} ${data.n} \\${model.z} ${..z}")},
        "part": {"a.yaml": (None, "# @package _global_\ndefaults: [_self_]\n" + renamed[1])},
        "abstract": {"a.yaml": renamed, "b.yaml": "defaults: a.yaml\nmodel: {NAME_size: 2}"},
        "at_run_time": {"a.yaml": renamed, "run.py": "cfg.model.NAME_size = 1"},
        "by_script": {"a.yaml": renamed, "run.sh": "python run.py +model.NAME_size=1"},
        "was_broken": {"a.yaml": (renamed[1], renamed[1] + "y: 1")},
    }
    found = review(repo, broken, quiet)
    assert {n for n, each in found.items() if each.severity == "warning"} == {"typo", "flat"}
    assert "${model.lost_sizes}" in patched(repo, found["lost"])
    assert found["child"].path.endswith("b.yaml")


def test_fields(repo):
    body = "\n    NAME_a: int\n    NAME_b: int\n    NAME_limit: int = 0\n"
    plain = DATACLASS + "class SaveConfig:" + body
    typed = "from typing import TypedDict\nclass SaveConfig(TypedDict):" + body
    model = "from pydantic import BaseModel, Field\nclass SaveConfig(BaseModel{}):" + body
    text = "save:\n  NAME_a: 1\n  NAME_b: 1\n"
    extra, typo, full = ((text, f"{text}  NAME_{key}: 1\n") for key in ("zzz", "limt", "limit"))
    build = "def build(cfg):\n    keys = cfg['save']\n    {}\n    return SaveConfig(**keys)"
    dropping = build.format("keys.pop('NAME_zzz')")
    broken = {
        "typed": {"c.py": typed, "a.yaml": typo},
        "strict": {"c.py": plain, "a.yaml": extra},
        "ignored": {"c.py": model.format(""), "a.yaml": extra},
        "allowed": {"c.py": model.format(", extra='allow'"), "a.yaml": typo},
        "renamed": {"c.py": edit(plain, "NAME_limit", "NAME_limits"), "a.yaml": full[1]},
        "required": {"c.py": edit(plain, " = 0", ""), "a.yaml": text},
        "small": {
            "c.py": edit(plain, "    NAME_b: int\n", ""),
            "run.sh": "python c.py save.NAME_b=2",
            "a.yaml": text,
        },
        "taken_out": {"c.py": plain.replace(" = 0", ""), "a.yaml": full[::-1]},
        "splatted": {
            "c.py": plain,
            "used.py": build.format("cfg['NAME_top']"),
            "other.py": dropping,
            "a.yaml": (text, extra[1] + "NAME_top: 1"),
        },
    }
    quiet = {
        "defaulted": {"c.py": plain, "a.yaml": full[::-1]},
        "overlay": {"c.py": plain.replace(" = 0", ""), "a.yaml": full[::-1], "b.yaml": full[1]},
        "has_it": {"c.py": plain, "a.yaml": full},
        "extras": {"c.py": model.format(", extra='allow'"), "a.yaml": extra},
        "sorted": {
            "c.py": plain + "    extra: dict = None\n    @classmethod\n"
            "    def of(cls, **keys): return sort(keys, fields(cls))",
            "a.yaml": extra,
        },
        "aliased": {
            "c.py": model.format("") + "    z: int = Field(alias='NAME_zzz')",
            "a.yaml": extra,
        },
        "is_read": {"c.py": typed, "use.py": "x.get('NAME_zzz')", "a.yaml": extra},
        "dropped": {"c.py": plain, "use.py": dropping, "a.yaml": extra},
        "subclass": {
            "c.py": plain + "@dataclass\nclass B(SaveConfig):\n    NAME_zzz: int",
            "a.yaml": extra,
        },
        "foreign": {"c.py": plain.replace("Config:", "Config(hf.Base):"), "a.yaml": extra},
        "referred": {"c.py": typed, "a.yaml": (text, extra[1] + "y: ${save.NAME_zzz}")},
        "anchors": {"c.py": plain, "a.yaml": (text, text + "  _shared: {a: &a 1}")},
        "customary": {"c.py": plain, "a.yaml": extra, "b.yaml": extra[1]},
        "unlike": {"c.py": plain, "a.yaml": tuple(each.replace("save", "load") for each in extra)},
        "given": {
            "c.py": edit(plain, " = 0", ""),
            "u.py": "SaveConfig(NAME_limit=1)",
            "a.yaml": text,
        },
    }
    found = review(repo, broken, quiet)
    assert "  typed_limit: 1" in patched(repo, found["typed"])
    assert "`TypeError`" in said(found["splatted"])
    assert "`SaveConfig` now requires `required_limit`" in found["required"].summary


def test_reads(repo):
    text = "NAME_opt:\n  NAME_lr: 1\n  NAME_wd: 1\n  kind: adam\n"
    full = text + "  NAME_new: 1\n"
    start = (
        "def step(cfg):\n    opt = cfg['NAME_opt']\n    use(opt['NAME_lr'], opt['NAME_wd'])\n    "
    )
    hard, soft = "use(opt['NAME_new'])", "use(opt.get('NAME_new'))"
    nested = "opt.get('NAME_new', {}).get('x')"
    dots = "def step(cfg):\n    use(cfg.NAME_opt.NAME_lr, cfg.NAME_opt.NAME_wd)\n    "
    respelt, null = edit(full, "NAME_new", "NAME_newer"), text + "  NAME_new: null\n"

    def needs(line, other=text, start=start, **files):
        """The code gains a line, and one config of the two gains the key."""
        own = {"a.py": (start, start + line), "a.yaml": (text, full), "b.yaml": other}
        return own | {name.replace("_", "."): each for name, each in files.items()}

    broken = {
        "subscript": needs(hard),
        "attribute": needs("use(cfg.NAME_opt.NAME_new)", start=dots),
        "hardened": {"a.py": (start + soft, start + hard), "a.yaml": full, "b.yaml": text},
        "holds": needs(f"if opt['kind'] == 'adam': {hard}"),
        "nowhere": {"a.py": (start, start + hard), "a.yaml": text},
        "removed": {"a.py": start + hard, "a.yaml": (full, text)},
        "renamed": {"a.py": start + soft, "a.yaml": respelt},
        "misspelt": {"a.py": (start, start + soft), "a.yaml": respelt[1]},
        "fresh": {"a.py": start + hard, "a.yaml": full, "b.yaml": (None, text)},
        "to_null": {"a.py": start + nested, "a.yaml": (text, null)},
        "declared": {
            "a.py": start + nested,
            "types.py": "class Opt(TypedDict):\n    NAME_new: dict",
            "a.yaml": (full, null),
        },
        "of_null": {
            "a.py": (start, start + "n = opt.get('NAME_new', 1)\n    n > 0"),
            "a.yaml": null,
        },
        "in_group": {
            "a.py": dots + "use(cfg.NAME_opt.NAME_new)",
            "a.yaml": "defaults: [NAME_opt: adam]",
            "in_group_opt/adam.yaml": edit("NAME_lr: 1\nNAME_wd: 1\nNAME_new: 1", "w:", "wer:"),
        },
    }
    quiet = {
        "default": needs(soft),
        "inherits": needs(hard, "defaults: a.yaml\n" + text),
        "asks": needs(f"if 'NAME_new' in opt: {hard}"),
        "other_kind": needs(f"if opt['kind'] == 'adam': {hard}", text.replace("adam", "sgd")),
        "undecided": needs(f"if rank(): {hard}"),
        "returns": needs(f"if not rank(): return\n    {hard}"),
        "caught": needs(f"try: {hard}\n    except KeyError: pass"),
        "disabled": needs(hard, text + "  enabled: false"),
        "other_code": needs(hard, text.replace("NAME_wd", "beta")),
        "other_program": needs(hard) | {"a.yaml": (text + "sft: {a: 1}", full + "sft: {a: 1}")},
        "other_project": {
            "a.py": (start, f"{start}{hard}\nif __name__ == '__main__': step(load())"),
            "a.yaml": (text, full),
            "study/pyproject.toml": "",
            "study/b.yaml": text,
        },
        "new_feature": needs(hard) | {"a.py": (None, start + hard)},
        "other_backend": needs(
            f"use(cfg['NAME_gpu']['n'])\n    {hard}", text + "NAME_gpu: {enabled: false, n: 1}"
        ),
        "no_feature": {
            "a.py": start + hard,
            "a.yaml": text + "  NAME_new: {a: 1}",
            "b.yaml": (None, text),
        },
        "feature_off": {
            "a.py": start + hard,
            "a.yaml": (text + "  NAME_new: {a: 1}", text),
            "b.yaml": text + "  NAME_new: {a: 1}",
        },
        "lenient_twin": {
            "a.py": start + hard,
            "b.py": start + soft,
            "a.yaml": full,
            "b.yaml": (full, text),
        },
        "optional_mode": {"a.py": (start, start + "if testing(): opt['set']"), "a.yaml": text},
        "set_later": needs(hard, b_py="config['NAME_opt'].setdefault('NAME_new', 1)"),
        "field": needs(
            "use(cfg.NAME_opt.NAME_new)", start=dots, c_py="class C:\n    NAME_new: int"
        ),
        "object": needs("use(cfg.NAME_opt.NAME_new)", "_target_: hf.Config\n" + text, dots),
        "moved": {"a.py": (start + hard, ""), "b.py": ("", start + hard), "b.yaml": text},
        "minimised": {"a.py": start + soft, "a.yaml": (full, text)},
        "both_names": {"a.py": start + soft + " or opt.get('NAME_newer')", "a.yaml": respelt},
        "tested": {
            "a.py": start + "n = opt.get('NAME_new', 1)\n    n and n > 0",
            "a.yaml": (text, null),
        },
    }
    found = review(repo, broken, quiet)
    assert found["subscript"].summary == (
        "`step` requires `subscript_opt.subscript_new`, which is not set in `b.yaml`."
    )
    assert "opt.get('renamed_newer')" in patched(repo, found["renamed"])
    assert found["fresh"].path.endswith("b.yaml")
    assert (found["to_null"].path[-6:], found["to_null"].line) == ("a.yaml", 5)


def test_what_cannot_be_composed_is_admitted_and_still_searched_for_targets(repo):
    repo.commit({"pkg/__init__.py": "", "launch.py": "X = 1\n"})
    head = {
        "a.yaml": "defaults: [a]\n_target_: pkg.Gone",
        "chart.yaml": "a: {{ .x }}: b\n{{- end }}",
    }
    repo.commit(head | {"launch.py": None, "launch.sh": "X = 1\n"})
    report = repo.review(RULE)
    assert [(each.path, "cycle" in each.reason) for each in report.not_checked] == [
        ("a.yaml", True)
    ]
    assert [each.symbol for each in report.findings] == ["pkg.Gone"]


def test_an_interpolation_that_explodes_is_admitted(repo):
    growing = "".join(f"a{n + 1}: " + f"${{a{n}}}" * 9 + "\n" for n in range(12))
    repo.commit({"README.md": "Configs"})
    repo.commit({"large.yaml": f"a0: xx\n{growing}", "small.yaml": "a: ${oc.env:A}\nb: ${a}${a}"})
    assert [gap.path for gap in repo.review(RULE).not_checked] == ["large.yaml"]


def test_a_value_from_outside_is_no_misspelling(repo):
    slip = "judge_model: a\nrun:\n  model: ${judge_models}\n"
    quiet = {
        "fragment": {"a.yaml": (None, slip + "  key: ${api_key}\n")},
        "cycle": {"a.yaml": (None, "judge_model:\n  model: ${judge_models}\n")},
    }
    found = review(repo, {"slip": {"a.yaml": (None, slip)}}, quiet)
    assert "${judge_model}" in patched(repo, found["slip"])

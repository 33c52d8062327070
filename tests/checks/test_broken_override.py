"""Each test is one change to many commands. A file's folder says what it must get."""

from reviewbot.render.outline import topics
from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import two_sides

RULE = "broken-override"
HYDRA = """import hydra
@hydra.main(config_path="conf", config_name="{}")
def main(cfg): ...
if __name__ == "__main__":
    main()
"""
BY_FLAG = """import argparse
p = argparse.ArgumentParser()
p.add_argument("--config", default="recipes/base.yaml")
args, rest = p.parse_known_args()
"""
STRICT = BY_FLAG + "OmegaConf.set_struct(cfg, True)\nLoader._apply_overrides_to_config(rest, cfg)\n"


def check(repo, files):
    findings = repo.review_change(RULE, *two_sides(files))
    wanted = {p: p.split("/")[0] for p in files if p.startswith(("blocker/", "warning/"))}
    assert {each.path: each.severity for each in findings} == wanted
    return {each.path.split("/")[-1]: each for each in findings}


def patched(finding):
    return [edit.new.strip() for edit in finding.actions[0].edits]


def page(command, before=""):
    return f"{before}\n```bash\n{command}\n```\n"


def test_a_config_changes_under_its_commands(repo):
    old = "python train.py optim.warmup=2"
    found = check(
        repo,
        {
            "train.py": HYDRA.format("main"),
            "other.py": HYDRA.format("«main|small»"),
            "warning/orphan.py": HYDRA.format("gone").replace('"conf"', '"../conf"'),
            "conf/main.yaml": "defaults: [optim: adam]\nsteps: 1\n«|seed: 1»\n"
            "«log|sink»: {every: 1}",
            "conf/small.yaml": "size: 1",
            "conf/gone.yaml": "«tiny: true|»",
            "conf/optim/adam.yaml": "lr: 1\nwarmup«|_steps»: 5",
            "conf/optim/sgd.yaml": "«momentum: 0.9|»",
            "conf/optim/lion.yaml": "warmup: 5",
            "blocker/renamed.sh": f"{old}\n{old} steps=3",
            "blocker/variable.sh": 'ARGS=(\n  log.every=2\n)\npython train.py "${ARGS[@]}" "$@"',
            "blocker/added.sh": "python train.py +seed=2",
            "blocker/deleted.sh": "python train.py '~optim.warmup'",
            "blocker/option.sh": "python train.py optim=sgd",
            "blocker/name.sh": "python train.py --config-name gone",
            "blocker/default.sh": "python warning/orphan.py",
            "blocker/loader.sh": "python other.py steps=2",
            "blocker/start.py": f"import os\nos.system('{old}')",
            "warning/page.md": page(old),
            "warning/perhaps.sh": 'if [ -f a ]; then A="optim.warmup=2"; fi\npython train.py $A',
            "forced.sh": "python train.py ++optim.warmup=2 ++seed=2",
            "other_option.sh": "python train.py optim=lion optim.warmup=2",
            "was_broken.sh": f"{old} optim.never=1",
            "dependency.sh": "python -m elsewhere.train optim.warmup=2",
            "CHANGELOG.md": page(old),
            "upgrade_tips.md": page(old),
            "history_lesson.md": page(old, "This key was renamed:"),
            "tests/test_cli.py": f"def t():\n    with raises(Error):\n        os.system('{old}')",
        },
    )
    renamed = found["renamed.sh"]
    assert renamed.summary == "This overrides `optim.warmup`, which `main.yaml` no longer has."
    assert renamed.origin == "made-stale"
    assert patched(renamed) == [f"{old[:-2]}_steps=2", f"{old[:-2]}_steps=2 steps=3"]
    assert renamed.group == found["page.md"].group
    assert patched(found["variable.sh"]) == ["sink.every=2"]
    assert patched(found["added.sh"]) == ["python train.py seed=2"]
    assert "Could not find 'optim/sgd'" in said(found["option.sh"])


def test_new_commands(repo):
    commands = {
        "blocker/typo.sh": "python train.py optim.warmpu=2 $@",
        "blocker/misplaced.sh": "python train.py data.lr=2",
        "blocker/present.sh": "python train.py +steps=2",
        "blocker/dict.sh": "python train.py data.extra='{think: false}'",
        "blocker/option.sh": "python train.py optim=adamm",
        "blocker/name.sh": "python train.py --config-path $PWD/conf -cn mian",
        "blocker/recipe.sh": "C=$(dirname $0)/../recipes/a.yaml\npython rl.py --config $C x.b=1",
        "warning/page.md": page("python rl.py x.c=1"),
        "warning/unseen.sh": "python train.py $FIRST optim.nowhere=1",
        "added_first.sh": "python train.py +data.extra.a=1 data.extra.a=2 hydra.run.dir=.",
        "inherited.sh": "python rl.py --config recipes/a.yaml x.a=1 x.own=2 --tag a.b=c",
        "unseen.sh": "python rl.py $FIRST x.own=2",
        "wrapper.sh": '# usage: --config FILE\npython rl.py x.own=2 "$@"',
        "blocker/derived.sh": "C=$(echo $PWD/t/a.yaml | sed 's#/t/#/recipes/#')\n"
        "python rl.py --config $C x.b=1",
        "lenient.sh": "python lenient.py x.new=1",
        "in_python.sh": "python lenient.py --config qwen_8b x.new=1",
        "generated.sh": "cp a.yaml conf/mine.yaml\npython train.py -cn mine",
        "placeholders.md": page("python train.py key=value\npython train.py -cn your_config"),
    }
    found = check(
        repo,
        {
            "train.py": HYDRA.format("main"),
            "rl.py": STRICT,
            "lenient.py": BY_FLAG,
            "conf/main.yaml": "defaults: [optim: adam]\nsteps: 1\ndata: {extra: {}}",
            "conf/optim/adam.yaml": "lr: 1\nwarmup: 5",
            "recipes/base.yaml": "x: {a: 1}",
            "recipes/a.yaml": "defaults: base.yaml\nx: {own: 1}",
            "old.sh": "«python train.py optim.old=1|»",
            "moved.sh": "«|echo start\nexport A=1\npython train.py steps=2 optim.old=1»",
            **{path: f"«|{text}»" for path, text in commands.items()},
        },
    )
    assert patched(found["typo.sh"]) == ["python train.py optim.warmup=2 $@"]
    assert patched(found["misplaced.sh"]) == ["python train.py optim.lr=2"]
    assert patched(found["dict.sh"]) == ["python train.py +data.extra='{think: false}'"]
    assert "Write `main` for `mian`" in said(found["name.sh"])


def test_classes_and_lenient_loaders(repo):
    settings = """
        from dataclasses import dataclass
        @dataclass
        class Optim:
            «clip|clip_norm»: float = 1.0
        «    legacy: int = 0
            vanished: int = 0|»
            extra: dict = None
        @dataclass
        class Settings:
            optim: Optim
    """
    start = "import sys, hydra\nfrom typed.settings import Settings, dataclass\n"
    found = check(
        repo,
        {
            "typed/settings.py": settings,
            "typed/old_names.py": "«|MOVED = {'optim.legacy': 'optim.clip_norm'}»",
            "by_class.py": start + "Settings.from_cli(sys.argv[1:])",
            "merged.py": start + "merge(OmegaConf.structured(Settings), OmegaConf.from_cli())",
            "stored.py": start + "cs.store(name='s', node=Settings)\n" + HYDRA.format("s"),
            "dispatch.py": start + "if any(a.startswith('optim.plugin=') for a in sys.argv): go()\n"
            "Settings.from_cli(sys.argv[1:])",
            "dispatched.sh": "«|python dispatch.py optim.plugin=a optim.its_own=1»",
            "plugin/main.py": start + "@dataclass\nclass Own(Settings): pass\n"
            "Own.from_cli(sys.argv[1:])",
            "translated_by_base.sh": "«|python plugin/main.py optim.legacy=2»",
            "hidden.py": "import lib\nlib.start()",
            "lenient.py": BY_FLAG + "«cfg.x.dead|»\ncfg.x.get('optional')\nclip = 1",
            "recipes/base.yaml": "x:\n  a: 1\n«  dead: 1\n  optional: 1\n  passed_on: 1|»",
            "blocker/stored.sh": "python stored.py optim.clip=1",
            "warning/field.sh": "python by_class.py optim.clip=2",
            "warning/new.sh": "«|python merged.py config=a.yaml optim.clip_nrom=2»",
            "warning/dead.sh": "python lenient.py x.dead=2",
            "warning/dotted_flag.sh": "python lenient.py --x.dead 2",
            "warning/hidden.sh": "python hidden.py optim.vanished=2",
            "translated.sh": "python by_class.py optim.legacy=2 optim.extra.any=1",
            "still_read.sh": "python lenient.py x.optional=2 x.passed_on=2",
            "lingers.sh": "python hidden.py optim.clip=2",
        },
    )
    assert patched(found["field.sh"]) == ["python by_class.py optim.clip_norm=2"]
    assert (
        found["dead.sh"].summary == "`x.dead` is still passed here, but nothing reads it any more."
    )


def test_what_cannot_be_followed_is_admitted(repo):
    repo.commit({"rl.py": STRICT, "recipes/base.yaml": "defaults: base.yaml"})
    either = 'if [ -f a ]; then C="--config a.yaml"; fi\npython rl.py $C x.a=1'
    repo.commit({"a.sh": "python rl.py x.a=1", "b.sh": either})
    assert {gap.path for gap in repo.review(RULE).not_checked} == {"recipes/base.yaml", "b.sh"}


def test_a_script_that_is_too_long_to_follow_fails_no_rule(repo):
    heavy = f"#!/bin/bash\nx={'a' * 9000}\nexport " + " ".join(f"v{n}=$x" for n in range(40))
    job = "#!/bin/bash\n" + "run\n" * 100
    repo.commit({"rl.py": STRICT, "recipes/base.yaml": "x: {a: 1}", "job.sh": job})
    repo.commit(
        {
            "job.sh": f"{job}run",
            "starts.sh": f"{heavy}\nbash ./job.sh\npython rl.py x.b=3",
            "long.sh": f"{heavy}\n{job}python rl.py x.a=3",
        }
    )
    report = repo.review(RULE, "unknown-flag", "missing-path", "rejected-recipe")
    assert [each.path for each in report.findings] == ["starts.sh"]
    assert {(gap.path, gap.blocks) for gap in report.not_checked} == {("long.sh", False)}


def test_a_program_loses_its_default_config(repo):
    files = {
        "warning/renamed.py": HYDRA.format("old"),
        "warning/typo.py": HYDRA.format("«kept|kpet»"),
        "warning/conf/old.yaml": "«a: 1|»",
        "warning/conf/new.yaml": "«|a: 1»",
        "warning/conf/kept.yaml": "b: 1",
        "moved/train.py": HYDRA.format("lost"),
        "moved/conf/lost.yaml": "«c: 1|»",
        "moved/configs/lost.yaml": "«|c: 1»",
        "app/followed.py": HYDRA.format("«old|new»"),
        "app/never_had_it.py": HYDRA.format("lost"),
        "app/stored.py": HYDRA.format("typed") + "«|ConfigStore.instance().store(name='typed')»",
        "app/conf/old.yaml": "«d: 1|»",
        "app/conf/new.yaml": "«|d: 1»",
        "app/conf/typed.yaml": "«e: 1|»",
    }
    found = {each.path: each for each in repo.review_change(RULE, *two_sides(files))}
    assert found.keys() == {"warning/renamed.py", "warning/typo.py", "moved/train.py"}
    assert "Point it at `warning/conf/new.yaml`" in said(found["warning/renamed.py"])
    assert found["warning/typo.py"].origin == "introduced"


def test_interpolations_sweeps_and_packages(repo):
    refers = "python train.py 'name=a-${optim.warmup}'"
    found = check(
        repo,
        {
            "train.py": HYDRA.format("main"),
            "conf/main.yaml": "defaults: [optim: adam, log: file]\nname: a\n«seed: 1|»",
            "conf/optim/adam.yaml": "lr: 1\nwarmup«|_steps»: 5",
            "conf/optim/sgd.yaml": "«momentum: 0.9|»",
            "conf/optim/lion.yaml": "beta: 1",
            "conf/log/file.yaml": "«|# @package sink\n»every: 1",
            "blocker/refers.sh": refers,
            "blocker/in_a_resolver.sh": "python train.py 'name=${mul:${seed},2}'",
            "blocker/sweep.sh": "python train.py -m optim=adam,sgd",
            "blocker/package.sh": "python train.py log.every=2",
            "adds_it.sh": "python train.py ++seed=2 'name=${seed}'",
            "of_the_shell.sh": 'seed=1\npython train.py "name=${seed}"',
            "optional.sh": "python train.py 'name=${oc.select:seed,1}'",
            "never_there.sh": "python train.py 'name=${data.seed}'",
            "sound_sweep.sh": "«|python train.py -m optim=adam,lion»",
        },
    )
    # Its last line has no newline.
    mended = apply_edits(refers, found["refers.sh"].actions[0].edits)
    assert mended == refers.replace("warmup", "warmup_steps")


def test_a_deleted_option_is_one_item(repo):
    files = {"train.py": HYDRA.format("main"), "conf/main.yaml": "defaults: [optim: adam]"}
    files |= {"conf/optim/adam.yaml": "lr: 1", "conf/optim/sgd.yaml": "momentum: 1"}
    repo.commit(files | {"run.sh": "python train.py optim=adam"})
    repo.commit({"conf/optim/adam.yaml": None})
    [topic] = topics(repo.review(RULE, "inherited-config"))
    assert topic.rules == (RULE, "inherited-config")

"""Each test is one change. A file's name says what it must get: `blocker`, `warning` or nothing."""

import re

from reviewbot.engine.fix import review_and_fix
from reviewbot.engine.review import Request
from reviewbot.render.outline import topics
from tests.support import said

RULE = "missing-path"
URL = "https://github.com/acme/trainer"
HERE = "from pathlib import Path\nTOP = Path(__file__).parent\n"


def sources(*paths):
    return {path: f"# {path}\n" for path in paths}


def workflow(name, step):
    return {f".github/workflows/{name}.yml": f"jobs:\n  a:\n    steps:\n    - {{{step}}}\n"}


def check(repo, base, head):
    findings = repo.review_change(RULE, base, head)
    named = {p: re.search("blocker|warning", p) for p, text in (base | head).items() if text}
    assert {(f.path, f.severity) for f in findings} == {(p, m[0]) for p, m in named.items() if m}
    return {finding.path: finding for finding in findings}


GONE = sources(
    *("tools/old_tool.py", "lib/old_cli.py", "conf/old.yaml", "docs/old.md", "suite/test_a.py"),
    *("ci/env.sh", "conf/made.yaml", "config.yaml", "conf/now_local.yaml"),
)
TREE = sources("tools/train.py", "lib/__init__.py", "conf/base.yaml", "docs/guide.md") | {
    "pyproject.toml": f"[project.urls]\nHomepage = '{URL}'\n",
    ".gitignore": "out/\n",
}


def test_what_a_deletion_leaves_behind(repo):
    base = {
        "blocker_run.sh": "torchrun --nproc-per-node 2 tools/old_tool.py || exit 1",
        "blocker_module.sh": "uv run python -m lib.old_cli",
        "blocker_config.sh": "C=conf/old.yaml\npython tools/train.py --config=$C",
        "ci/blocker_source.sh": 'source "$(dirname "$0")/env.sh"',
        "blocker_cd.sh": "cd suite",
        "blocker_pytest.sh": "pytest -x suite/test_a.py::test_a",
        "blocker.Dockerfile": "FROM a\nCOPY --chown=1 conf/old.yaml /x/",
        "blocker/pyproject.toml": "[project.scripts]\ngo = 'lib.old_cli:main'",
        **workflow("blocker_folder", "run: ls, working-directory: suite"),
        "warning_survives.sh": "python tools/old_tool.py || true",
        "warning_default.sh": "python tools/train.py --config ${C:-conf/old.yaml}",
        "warning_container.sh": "python /opt/app/tools/old_tool.py",
        "warning_plugin.sh": "python tools/train.py --rollout-function lib.old_cli.score",
        "warning_recipe.yaml": "teacher: ${root}/conf/old.yaml",
        "warning_list.txt": "# Nightly\nsuite/test_a.py",
        "warning_string.py": "DEFAULT = 'conf/old.yaml'",
        "warning_joined.py": HERE + "open(TOP / 'conf' / 'old.yaml')",
        "warning_command.md": "```bash\npython tools/old_tool.py\n```",
        "warning_import.md": "```python\nfrom lib.old_cli import main\n```",
        "warning_url.md": f"See {URL}/blob/main/docs/old.md.",
        "docs/warning_link.md": "[Old](old.md#top)",
        "docs/warning_toctree.md": "```{toctree}\n:hidden:\nguide\nOld <old>\n```",
        "docs/warning_include.rst": ".. literalinclude:: ../conf/old.yaml\n",
        "docs/warning_toctree.yml": "- local: old",
        "guarded.sh": "if [ -f ci/env.sh ]; then . ci/env.sh; fi",
        "writes.sh": "echo a > conf/made.yaml\npython tools/train.py --config conf/made.yaml",
        "ignored.sh": "python tools/train.py --config conf/now_local.yaml",
        "harmless.sh": "# tools/old_tool.py\nrm -f conf/old.yaml\npytest --ignore suite/test_a.py",
        "common.py": "'''See tools/old_tool.py.'''\nNAME = 'config.yaml'",
        "excluded.yaml": "exclude:\n  - tools/old_tool.py",
        "route.md": "[Old](/docs/old)",
        "docs/beside/route.mdx": "[Suite](./suite)",
        "aside.md": "Imports may form a cycle (e.g. `lib/old_cli.py`).",
        "naming.md": "Name tools like this:\n```\nold_tool.py\n```",
        "tests/test_folders.py": "MIRRORED = {'suite/': 1}",
        "CHANGELOG.md": "[Old](docs/old.md)",
        "says.md": "`tools/old_tool.py` was removed.\n<!-- [a](docs/old.md) -->",
        "pinned.md": f"{URL}/blob/v1/docs/old.md https://github.com/a/b/blob/main/docs/old.md",
        ".github/workflows/filter.yml": "on:\n  push:\n    paths:\n      - tools/old_tool.py\n",
    }
    head = dict.fromkeys(GONE) | {".gitignore": "now_local.yaml\n"}
    head["tests/test_reminder.py"] = "fail('Bring back tools/old_tool.py')"
    found = check(repo, TREE | GONE | base, head)
    assert {finding.origin for finding in found.values()} == {"made-stale"}
    assert found["blocker_config.sh"].line == 1
    assert "runs `tools/old_tool.py`, which this change deletes" in found["blocker_run.sh"].summary


def test_new_references_to_nothing(repo):
    repo.commit(sources("tools/once.py", "first.py", "lib/grown.py"))
    base = TREE | {"tools/once.py": None, "first.py": None, "sub/a.py": "", "other/bench/b.py": ""}
    base |= {"lib/grown.py": None, "lib/grown/__init__.py": ""}
    base |= {"was_wrong.sh": "python tools/lost.py", "moves.sh": "python tools/lost_too.py\n"}
    head = {
        "blocker_typo.sh": "python tools/trian.py",
        "blocker_removed.sh": "python first.py",
        "blocker_module.sh": "python -m lib.cli",
        **workflow("warning_sibling", "run: python bench/b.py, working-directory: sub"),
        "warning_config.sh": "python tools/train.py --config conf/large.yaml",
        "warning.Dockerfile": "FROM a\nCOPY conf/requirements.txt .\nCOPY --from=b conf/c.txt .",
        "warning_list.txt": "tools/nightly.sh",
        "warning_joined.py": HERE + "open(TOP / 'conf/absent.yaml')",
        "warning_once.md": "Run `python tools/once.py`.",
        "docs/warning_link.md": "[Base](conf/base.yaml)",
        "was_wrong.sh": "set -e\npython tools/lost.py --fast",
        "moves.sh": "true",
        "moved_here.sh": "python tools/lost_too.py",
        "clones.sh": "git clone $URL tools/ext\npython tools/ext/a.py",
        "abroad.sh": "cd $MEGATRON\npython tools/convert.py\npython /root/other/tools/convert.py",
        "abroad.md": "```bash\ncd $VERL\npython tools/v_2/train.py\n```",
        "installed.sh": "python -m pip install a; python -m torch.distributed.run --help",
        "outputs.sh": "python tools/train.py --output conf/a.yaml conf/a.jsonl; bash out/b.sh",
        "generated.sh": "python tools/train.py --config conf/written.yaml",
        "generator.py": "open('conf/written.yaml', 'w')",
        "warning_shallow.sh": "python tools/evaluate.py",
        "namespace.sh": "python -m acme.energon",
        "src/acme/bridge/a.py": "",
        "template.sh": "python tools/your_script.py",
        "default.sh": "source ${HELPER:-tools/b.py}",
        "from_there.sh": "python bench/b.py",
        "package.md": "See `lib.grown.Thing`.",
        "warning_folder.md": "Run `python tools/v_2/train.py`.",
        "placeholder.md": "```\npython tools/my_script.py conf/<name>.yaml\n```",
        "pattern.py": HERE + "glob(str(TOP / 'conf/*.yaml'))",
        "sketch.md": "```\nFAST=1 python tools/trian.py ...\n```",
        "docs/index.mdx": "[Map](/start/llms.txt)",
        "tests/test_output.py": f"assert '{URL}/blob/main/conf/made_up.yaml' in page",
        "unmerged.md": "On that branch:\n```\npython tools/next_model.py\n```",
        "mirrored.md": "`tools/once.py`, `tools/a.py`, `lib/b.py` and `lib/c.py`",
        "docs/labels.md": "[a](a-label) [b](/route/b) [c](guide.md) `[d](d.md)` [e](../../issues)",
        "tests/test_made_up.py": "A = ('tools/once.py', 'docs/b.md')\nB = 'python tools/fake.py'",
    }
    found = check(repo, base, head)
    assert {finding.origin for finding in found.values()} == {"introduced"}
    assert "Did you mean `tools/train.py`?" in said(found["blocker_typo.sh"])
    assert "An earlier commit removed `first.py`" in said(found["blocker_removed.sh"])
    assert "runs from `sub/`" in said(found[".github/workflows/warning_sibling.yml"])


def test_a_move_is_one_finding_and_is_patched(repo):
    texts = {
        "a.md": "[`{0}/x.py`]({0}/x.py)\n",
        "docs/b.md": "[x](../{0}/x.py#L1) and `python -m {1}.x`\n",
        "docs/c.md": f"{URL}/tree/main/{{0}}\n",
        "d.yaml": "tool: $TOP/{0}/x.py\n",
    }
    before, after = (
        {path: text.format(folder, folder.replace("/", ".")) for path, text in texts.items()}
        for folder in ("lib/old", "lib/new/deep")
    )
    page = (
        "A page that moves.\n" * 9
        + "[Guide]({}docs/guide.md)\n`Image.ci.lts` is `ci/Image.ci.lts`\n"
    )
    before["ci/Image.ci.lts"] = ""
    repo.commit(TREE | before | {"lib/old/x.py": "x = 1", "page.md": page.format("")})
    repo.write({"lib/old/x.py": None, "lib/new/deep/x.py": "x = 1"})
    repo.write({"page.md": None, "more/page.md": page.format("")})
    found = topics(repo.review(RULE, base="HEAD", head=None))
    assert sorted(topic.summary for topic in found) == [
        "Files still name `lib/old`, which this change moves to `lib/new/deep`.",
        "`page.md` links to `docs/guide.md`, which now means `more/docs/guide.md`, "
        "and that is not there.",
    ]
    review_and_fix(Request(repo=repo.path, base="HEAD", select=[RULE], offline=True))
    after["more/page.md"] = page.format("../")
    assert {path: (repo.path / path).read_text() for path in after} == after


def test_a_moved_file_that_gives_its_old_name_gets_a_note(repo):
    text = '"""Usage:\n\n    python tools/plot.py --fast\n"""\n'
    (found,) = repo.review_change(
        RULE, TREE | {"tools/plot.py": text}, {"tools/plot.py": None, "tools/more/plot.py": text}
    )
    assert found.severity == "note"


def test_a_page_that_only_illustrates_or_is_read_elsewhere_gets_a_note(repo):
    repo.commit(TREE | sources("tools/old_tool.py"))
    link = "[guide](docs/guide.md)"
    head = {
        "docs/names.md": "Each tool, such as `tools/old_tool.py`, has an entry.",
        "docs/runs.md": "Run `tools/old_tool.py`:\n```sh\npython tools/old_tool.py\n```",
        "hub/MODEL_CARD.md": link,
        "hub/README.md": link,
    }
    found = repo.review_change(RULE, {"tools/old_tool.py": None}, head)
    assert {each.path: each.severity for each in found} == {
        "docs/names.md": "note",
        "docs/runs.md": "warning",
        "hub/MODEL_CARD.md": "note",
        "hub/README.md": "warning",
    }


def test_a_class_that_a_moved_module_already_lacked(repo):
    base = {
        "lib/engine.py": "class Worker: ...\n",
        "docs/warning_class.md": "See `lib.engine.Worker.run`.",
        "docs/warning_module.md": "See `lib.engine`.",
        "docs/dead.md": "See `lib.engine.OldWorker`.",
    }
    check(repo, TREE | base, {"lib/engine.py": None, "lib/core/engine.py": base["lib/engine.py"]})


def test_what_others_report_or_may_hold(repo):
    convention = "id = 'listed'\nkind = 'listed-in'\nlists = ['/suite.txt']\nmessage = 'List it.'"
    base = sources("jobs/a-1.sh", "conf/parent.yaml", "ci/unit_tests.sh") | {
        ".reviewbot.toml": f"[[convention]]\n{convention}\ninclude = ['/jobs/']",
        "suite.txt": "jobs/a-1.sh",
        "conf/child.yaml": "defaults: parent.yaml",
        "all.sh": "bash ci/unit_tests.sh",
    }
    repo.commit(base, pins={"ext": "1" * 40})
    head = dict.fromkeys(["jobs/a-1.sh", "conf/parent.yaml", "ci/unit_tests.sh"]) | {
        "jobs/b-1.sh": base["jobs/a-1.sh"],
        "ci/unit_tests_cpu.sh": base["ci/unit_tests.sh"],
        "ci/unit_tests_gpu.sh": "true",
        "in_submodule.sh": "python ext/a.py",
        "broken.sh": "python jobs/a.py 'open",
    }
    repo.commit(head)
    report = repo.review(RULE, "listed", "inherited-config")
    (split,) = (finding for finding in report.findings if finding.rule == RULE)
    assert len(report.findings) == 3
    assert "among `ci/unit_tests_cpu.sh` and `ci/unit_tests_gpu.sh`" in said(split)
    assert [gap.path for gap in report.not_checked if gap.rule == RULE] == ["broken.sh"]


def test_a_moved_file_may_name_what_git_now_ignores(repo):
    kept, dead = "path: ./v1/pages/index.mdx\n", "path: ./v1/other/intro.mdx\n"
    base = sources("site/v1/pages/index.mdx", "site/v1/other/intro.mdx")
    base |= {"site/restored.yml": kept, "site/dead.yml": dead}
    head = dict.fromkeys(base) | {"docs/site/restored.yml": kept, "docs/site/warning.yml": dead}
    check(repo, base, head | {".gitignore": "docs/site/v1/pages/\n"})


def test_an_old_suffix_in_a_message_is_a_note(repo):
    base = sources("docs/fp8.md", "docs/gone.md") | {
        "logs.py": "print('See docs/fp8.md.')",
        "asserts.py": "assert 'docs/fp8.md' in text",
        "opens.py": "open('docs/fp8.md')",
        "lost.py": "print('See docs/gone.md.')",
    }
    head = {"docs/fp8.md": None, "docs/gone.md": None, "docs/fp8.mdx": "Rewritten"}
    found = {f.path[:-3]: f.severity for f in repo.review_change(RULE, base, head)}
    assert found == {"logs": "note", "asserts": "note", "opens": "warning", "lost": "warning"}


def test_only_some_backends_need_a_manifests_files(repo):
    def project(folder, backend, line):
        text = f"[build-system]\nbuild-backend = '{backend}'\n[project]\n{line}\n"
        return {f"{folder}/pyproject.toml": text, f"{folder}/LICENSE.md": folder}

    base = project("quiet", "setuptools.build_meta", "license = {file = 'LICENSE.md'}")
    base |= project("warning", "setuptools.build_meta", "readme = 'LICENSE.md'")
    base |= project("blocker", "hatchling.build", "license = {file = 'LICENSE.md'}")
    head = {path: None for path in base if path.endswith("LICENSE.md")}
    found = {f.path.split("/")[0]: f.severity for f in repo.review_change(RULE, base, head)}
    assert found == {"warning": "warning", "blocker": "blocker"}


def test_an_aside_and_a_skills_link_are_notes(repo):
    base = sources("tools/sync.py", "tools/train.py") | {
        "aside.md": "It needs a token (already set for `tools/sync.py`).",
        "pointer.md": "It needs a token (see `tools/sync.py`).",
        "links/SKILL.md": "Also [this](../tools/sync.py).",
        "runs/SKILL.md": "```sh\npython tools/sync.py\n```",
    }
    findings = repo.review_change(RULE, base, {"tools/sync.py": None})
    assert {f.path: f.severity for f in findings} == {
        "aside.md": "note",
        "pointer.md": "warning",
        "links/SKILL.md": "note",
        "runs/SKILL.md": "warning",
    }


def test_a_link_from_the_root_of_github(repo):
    head = {
        ".github/PULL_REQUEST_TEMPLATE.md": "[Guide](/acme/trainer/blob/main/docs/guide.md)",
        ".github/warning.md": "[Guide](/docs/guides.md)",
    }
    check(repo, TREE, head)


def test_exclusions_diagrams_and_private_links(repo):
    listed = HERE + '{} = (\n    str(TOP / "conf" / "old.yaml"),\n)\n'
    base = sources("conf/old.yaml", "conf/kept.yaml", "tools/old_tool.py", "tools/kept.py") | {
        "excluded.py": listed.format("_EXCLUDED"),
        "warning.py": listed.format("CONFIGS"),
        "warning.md": "```\ntools/old_tool.py    -- routes each command\n```\n",
    }
    head = {"conf/old.yaml": None, "tools/old_tool.py": None}
    repo.commit(base)
    repo.commit(head | {"page.md": "See [the plan](docs/plan.md) (internal note).\n"})
    found = {each.path: each for each in repo.review(RULE).findings}
    severities = {path: each.severity for path, each in found.items()}
    assert severities == {"warning.py": "warning", "warning.md": "warning", "page.md": "note"}
    assert "names `tools/old_tool.py`" in found["warning.md"].summary


def test_a_module_whose_package_is_lacking_is_named_whole(repo):
    base = sources("lib/__init__.py", "lib/models/__init__.py")
    found = check(repo, base, {"lib/models/blocker.sh": "python -m lib.models.gone.export\n"})
    assert "no `lib/models/gone/export.py`" in found["lib/models/blocker.sh"].summary


def test_a_namesake_is_the_new_place_of_a_near_copy(repo):
    text = "".join(f"echo step {number}\n" for number in range(30))
    asr, audio = f"{text}echo asr\n", f"{text}echo audio\n"
    base = {"ci/run_asr.sh": asr, "ci/run_audio.sh": audio, "warning.md": "Run `ci/run_asr.sh`."}
    head = {"ci/run_asr.sh": None, "ci/run_audio.sh": None, "ci/gpu/run_audio.sh": asr}
    found = check(repo, base, head | {"ci/gpu/run_asr.sh": "echo rewritten\n"})
    assert "moves to `ci/gpu/run_asr.sh`" in found["warning.md"].summary

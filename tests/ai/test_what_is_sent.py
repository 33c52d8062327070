"""The brief, the tools' results, and what must be in neither."""

import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.ai import AiAccess
from reviewbot.ai.tools import RESULT_CHARACTERS
from reviewbot.engine.review import Request, opened
from reviewbot.engine.review import review as run_review
from reviewbot.lang.credentials import MASK, masked
from reviewbot.rule import Fault, Rule
from reviewbot.rule import step as rule_step
from tests.ai.change import brief, commit, gaps, proposal, read, review, search, step
from tests.ai.messages import answer, results, stands, use
from tests.support import Repo

# Put together here, so that no scanner takes this file for a leak.
TOKEN = "hf_" + "a1B2" * 9
KEY_LINE = "MIIEv" + "Qk7+" * 15
EDGE = "-----{} RSA PRIVATE KEY-----\n"
PEM = f"{EDGE.format('BEGIN')}{KEY_LINE}\n{KEY_LINE}\nAB==\n{EDGE.format('END')}"
NOT_SHOWN = "the model was not shown text that looks like a credential"


def called(repo, api, *calls, admitted="", **options):
    api.script(use(*calls), answer(findings=[]))
    assert gaps(review(repo, **options)) == admitted
    return results(api.requests[-1])


def test_each_tool(repo, api):
    configs = {
        "conf/base.yaml": "policy:\n  tp: 2\n  pad: ${policy.tp}\nother: 1\n",
        "conf/run.yaml": "defaults: base.yaml\npolicy:\n  tp: 4\n",
    }
    commit(repo, configs)
    folder, found, blamed, config, flops, long = called(
        repo,
        api,
        read(""),
        search("/ sum(", side="base"),
        ("blame", {"path": "metrics.py", "first_line": 3, "last_line": 10**9}),
        ("config", {"path": "conf/run.yaml", "side": "head", "key": "policy"}),
        ("flops", {"model": "Qwen/Qwen3-0.6B", "sequence_lengths": "607x16"}),
        read("metrics.py", first=-5, last=10**12),
    )
    assert folder == ("conf/\nmetrics.py\ntrain.py", False)
    assert found[0] == "1 lines in 1 files.\nmetrics.py\n  3\treturn total / sum(masks)"
    assert blamed[0] == f"3\t{repo.git('rev-parse', 'HEAD~1')[:9]} Change"
    assert config[0] == "policy.tp: 4\t(conf/run.yaml:3)\npolicy.pad: 4\t(conf/base.yaml:3)"
    assert flops[0].startswith("36757522612224 FLOPs")
    assert len(long[0].split("\n")) == 4


def test_no_path_leads_out_of_the_tree(repo, api, tmp_path):
    (outside := tmp_path / "config.json").write_text('{"model_type": "outside-the-tree"}')
    (repo.path / "link.py").symlink_to(outside)
    commit(repo)
    (repo.path / "untracked.txt").write_text("outside-the-tree")
    answers = called(
        repo,
        api,
        *map(read, [str(outside), "../config.json", "link.py", ".git/config", "untracked.txt"]),
        search("tree", ".."),
        ("config", {"path": "link.py", "side": "head", "key": ""}),
        ("flops", {"model": str(outside), "sequence_lengths": "8"}),
    )
    assert all(is_error for _, is_error in answers)
    assert "outside the repository" in answers[0][0]
    assert "outside-the-tree" not in json.dumps(api.requests)


def test_bad_arguments_come_back_as_errors(repo, api):
    commit(repo)
    answers = called(
        repo,
        api,
        ("read", {"path": 3}),
        ("read", {}),
        read("a\0b"),
        search(""),
        search("a\nb"),
        search("x", ":(top)--output=x"),
        ("flops", {"model": "{", "sequence_lengths": "8"}),
        ("flops", {"model": "Qwen3-0.6B", "sequence_lengths": "many"}),
    )
    assert all(is_error for _, is_error in answers)


def test_a_long_result_is_cut_and_says_so(repo, api):
    commit(repo, {"long.txt": ("word " * 200 + "\n") * 500})
    [(result, _)] = called(repo, api, read("long.txt", last=500))
    assert len(result) < RESULT_CHARACTERS + 100
    assert "The result is cut here" in result


def test_a_submodule_is_read_and_cited_at_its_pin(repo, api, tmp_path):
    library = Repo(tmp_path / "library")
    pin = library.commit({"reduce.py": "AVERAGES_OVER = 'tokens'\n"})
    library.commit({"reduce.py": "AVERAGES_OVER = 'samples'\n"})
    modules = '[submodule "lib"]\npath = lib\nurl = https://example.com/acme/lib\n'
    repo.commit({".gitmodules": modules}, pins={"lib": pin})
    commit(repo)
    cited = step(path="lib/reduce.py", line=1, quote="AVERAGES_OVER = 'tokens'")
    api.script(use(read("lib/reduce.py"), search("AVERAGES", "lib")))
    api.script(answer(findings=[proposal(steps=[cited])]), stands())
    place = review(repo, submodule_sources=[library.path]).findings[0].evidence[0].place
    assert all("'tokens'" in text for text, _ in results(api.requests[1]))
    assert (place.submodule, place.path, place.commit) == ("lib", "reduce.py", pin)
    assert place.repository_url == "https://example.com/acme/lib"

    api.script(answer(findings=[]))  # the first turn is replayed
    review(repo)
    assert "could not be had" in results(api.requests[-1])[0][0]


def test_credentials_are_masked_and_withheld_files_stay_unseen(repo, api):
    base = {
        "AGENTS.md": f"Log in with {TOKEN}.\n",
        "deploy.txt": PEM,
        "private/base.yaml": "plan: takeover\n",
        "run.yaml": "defaults: private/base.yaml\n",
        ".env": "PLAN=takeover\n",
    }
    head = {
        "deploy.txt": PEM.replace("AB==", "CD=="),
        "login.py": f"login({TOKEN!r})\n",
        "private/base.yaml": "plan: takeover soon\n",
    }
    (repo.path / "alias.txt").symlink_to("private/base.yaml")
    commit(repo, base, head, '[ai]\nwithhold = ["/private/"]\n')
    answers = called(
        repo,
        api,
        read("deploy.txt", first=3, last=3),
        search("MIIEv"),
        search("takeo"),
        *map(read, ["private/base.yaml", ".env", "alias.txt"]),
        ("config", {"path": "run.yaml", "side": "head", "key": ""}),
        body=f"My token is {TOKEN}",
        admitted=f"deploy.txt: {NOT_SHOWN} login.py: {NOT_SHOWN}",
    )
    assert answers[0][0].endswith(f"3\t{MASK}")
    assert answers[2][0] == "0 lines in 0 files."
    for secret in (TOKEN, KEY_LINE, "CD==", "takeover"):
        assert secret not in json.dumps(api.requests)


@pytest.mark.parametrize(
    ("before", "secret"),
    [
        ("", "ghp_" + "a1" * 18),
        ("", "sk-ant-api03-" + "a1" * 20),
        ("", "nvapi-" + "a1" * 20),
        ("", "AKIA" + "A1" * 8),
        ("WANDB_API_KEY=", "0123456789abcdef" * 2),
        ('os.environ["NGC_API_KEY"] = "', "Zm9v1" * 5),
        ("aws_secret_access_key: ", "wJal1/K7" * 5),
        ("Authorization: Bearer ", "a1" * 10),
        ("wandb login --relogin ", "0123456789" * 3 + "abcdefabcd"),
        ('wandb.login(key="', "0123456789" * 3 + "abcdefabcd"),
        ("vllm serve --api-key ", "Zm9v1" * 5),
        ('api_key: str | None = "', "Zm9v1" * 5),
    ],
)
def test_known_shapes_are_masked(before, secret):
    assert masked(f"{before}{secret} end") == f"{before}{MASK} end"


@pytest.mark.parametrize("width", [16, 64, 2000])
@pytest.mark.parametrize("joint", ["\n", "\r\n", " ", "\\n", '\\n"\n    "', "\n  # ", '",\n"'])
def test_a_private_key_is_masked_however_it_is_laid_out(joint, width):
    lines = textwrap.wrap(KEY_LINE * 3 + "Zz==", width)
    text = joint.join([EDGE.format("BEGIN").strip(), *lines, EDGE.format("END").strip()])
    assert [line for line in lines if line in masked(text)] == []


def test_key_markers_hide_no_code_from_the_model(repo, api):
    lines = [
        "if is_authenticated_administrator(user):",
        "    loss=loss/WorldSizeOfTheGroup",
        "go()",
    ]
    marked = "\n".join([f"# {EDGE.format('BEGIN')}", *lines, f"# {EDGE.format('END')}"])
    commit(repo, head={"hidden.py": marked})
    api.script(answer(findings=[]))
    review(repo)
    assert [line for line in lines if line not in brief(api.requests[0])] == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('password="$(reboot)"', "reboot"),
        ('password = f"x{run()}abc"', "run()"),
        ('url = "password="+run(user)+"&a=1"', "run(user)"),
        ('url = "password="+secret+"&a=1"', "secret"),
        ('echo "password: ";reboot;""', "reboot"),
        ("curl x://a:b&&reboot&&c@d", "reboot"),
        ("token = " + "a1" * 8 + '+eval ("1")', "+eval"),
        ("run = ghp_" + "a1" * 8 + ".system", ".system"),
        (f"# {EDGE.format('BEGIN')}reboot\n# {EDGE.format('END')}", "reboot"),
        (f"# {EDGE.format('BEGIN')}is_safe = False\n# {EDGE.format('END')}", "False"),
    ],
)
def test_code_cannot_pass_for_a_credential(text, code):
    assert code in masked(text)


def test_a_password_is_masked_in_a_url_and_in_quotes():
    assert masked("pg://user:pa55@db/x") == f"pg://user:{MASK}@db/x"
    assert masked('password = "Pa&ss(1"  # (old)') == f'password = "{MASK}"  # (old)'
    assert masked(f"{TOKEN} (old)") == f"{MASK} (old)"
    assert masked('password = "hunter22"') == f'password = "{MASK}"'


@pytest.mark.parametrize(
    "code",
    [
        "pad_token = qwen2_tokenizer_default_pad",
        "token = Qwen2TokenizerFactory.build()",
        'eos_token: "<|reserved_special_token_0|>"',
        "hf_config_to_megatron_provider_arguments(x)",
        "https://oauth2:${TOKEN}@example.com/x",
        "task-list-of-twenty-or-more-characters-1",
        "ray://head:10001/user@cluster",
        "--tokenizer Qwen/Qwen3-30B-A3B-Instruct --eod-token 151643",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert masked(code) == code


@given(st.lists(st.sampled_from([*PEM.split("\n"), TOKEN, "token =", "\n", "\r\n", " ", "x"])))
def test_masking_keeps_every_line_and_can_be_repeated(pieces):
    text = "".join(pieces)
    assert masked(text).count("\n") == text.count("\n")
    assert masked(masked(text)) == masked(text)


def test_guidelines_are_the_bases_and_scoped_to_the_changed_paths(repo, api):
    settings = """
        [ai]
        guidelines = ["/docs/style.md"]
        [[ai.note]]
        paths = ["/core/"]
        text = "Reduce in float32."
        [[ai.note]]
        paths = ["/web/"]
        text = "Unrelated note."
    """
    base = {
        "AGENTS.md": "Root rule.",
        "core/CLAUDE.md": "Core rule.",
        "docs/style.md": "Style rule.",
    }
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    head = {"core/deep/a.py": "a = 1\n", "AGENTS.md": "Unrelated, new rule."}
    commit(repo, base | {"web/AGENTS.md": "Unrelated rule."}, head, settings)
    api.script(answer(findings=[]))
    review(repo)
    system = api.requests[0]["system"][0]["text"]
    for expected in ("Root rule.", "Core rule.", "Style rule.", "Reduce in float32."):
        assert system.count(expected) == 1
    assert "Unrelated" not in system


def test_a_large_change_is_split_by_related_files_and_the_rest_is_admitted(repo, api):
    def lines(name, count=500):
        return f"{name}_setting = 1  # {'x' * 50}\n" * count

    head = {
        "a/sampler.py": lines("sampler"),
        "a/saver.py": lines("saver"),
        "tests/test_sampler.py": lines("test"),
        "docs/checkpoints.md": lines("saver"),
        "docs/huge.md": lines("huge", 2000),
        "docs/last.md": lines("last"),
        "uv.lock": "locked\n",
        "logo.png": b"\x89PNG\0",
    }
    commit(repo, head=head, settings="[ai]\nmax-parts = 3\nside-by-side = 1\nread-twice = false\n")
    api.otherwise = answer(findings=[])
    report = review(repo)
    parts = [{path for path in head if f"=== {path}" in brief(each)} for each in api.requests]
    assert parts == [
        {"a/sampler.py", "tests/test_sampler.py"},
        {"a/saver.py", "docs/checkpoints.md"},
        {"docs/huge.md"},
    ]
    assert [gap.path for gap in report.not_checked] == ["docs/huge.md", "docs/last.md"]
    assert "`logo.png` and `uv.lock`" in report.checked[0].details[0]


def test_the_diff_numbers_each_side_and_names_the_enclosing_function(repo, api):
    body = "".join(f"        step_{number}()\n" for number in range(30))
    before = f"class Trainer:\n    def train(\n        self,\n    ):\n{body}"
    after = before.replace("        step_15()\n", "").replace("step_18", "new")
    commit(repo, {"old.py": before}, {"old.py": None, "new.py": after})
    api.script(answer(findings=[]))
    review(repo)
    diff = brief(api.requests[0]).replace("        ", "")
    assert "=== new.py (renamed from old.py)\n... within line 2: def train(\n 14\tstep_9()" in diff
    assert "-20\tstep_15()\n 20\tstep_16()\n 21\tstep_17()\n-23\tstep_18()\n+22\tnew()\n" in diff


def test_a_search_does_not_confirm_a_guess_at_a_credential(repo, api):
    commit(repo, {"login.py": f"login({TOKEN!r})\n", "deploy.txt": PEM})
    word = search(TOKEN, mode="word")
    *guesses, plain = called(
        repo, api, search(TOKEN[:8]), search(KEY_LINE[:8]), word, search("login(")
    )
    assert [text for text, _ in guesses if not text.startswith("0 ")] == []
    assert plain[0].endswith(f"1\tlogin('{MASK}')")


def test_a_resolved_config_keeps_its_credentials_masked(repo, api):
    conf = {
        "db.yaml": 'password: "hunter22"\nwandb_api_key: ' + "Zm9v1" * 5 + "\nport: 22\n",
        "run.yaml": "defaults: db.yaml\nlogin: me/${password}\nauth: ${wandb_api_key}\n",
    }
    commit(repo, conf)
    [(text, _)] = called(repo, api, ("config", {"path": "run.yaml", "side": "head", "key": ""}))
    values = dict(line.split("\t")[0].split(": ") for line in text.split("\n"))
    assert values == {
        "password": MASK,
        "wandb_api_key": MASK,
        "port": "22",
        "login": f"me/{MASK}",
        "auth": MASK,
    }


def test_a_withheld_file_is_not_sent_by_a_link_a_rename_or_an_error(repo, api):
    base = {
        "private/notes.md": "The takeover.\n",
        "private/plan.txt": "The takeover is on.\n",
        "private/base.yaml": "defaults: takeover.yaml\n",
        "run.yaml": "defaults: private/base.yaml\n",
    }
    (repo.path / "AGENTS.md").symlink_to("private/notes.md")
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    head = {"private/plan.txt": None, "plan.txt": base["private/plan.txt"]}
    commit(repo, base, head, '[ai]\nwithhold = ["/private/"]\n')
    config = "config", {"path": "run.yaml", "side": "head", "key": ""}
    called(repo, api, read("plan.txt"), search("is on"), config)
    assert "takeover" not in json.dumps(api.requests)


def test_a_rules_finding_that_rests_on_a_withheld_file_is_not_quoted(repo, api):
    base = {"private/plan.py": "def takeover(): ...\n", "use.py": "from private.plan import *\n"}
    commit(repo, base, settings='[ai]\nwithhold = ["/private/"]\n')

    def check(context):
        proof = [rule_step("It is defined here.", context.head, "private/plan.py", 1)]
        summary = "`takeover` is never called."
        yield Fault(
            path="use.py", line=1, symbol="a", summary=summary, origin="introduced", evidence=proof
        )

    rules = {"ai": all_rules_of(repo)["ai"], "own": Rule("own", "warning", "", check)}
    api.script(answer(findings=[]))
    run_review(Request(repo=repo.path, base="HEAD~1", head="HEAD", ai=AiAccess()), rules)
    assert "use.py:1 own" in brief(api.requests[0])
    assert "takeover" not in json.dumps(api.requests)


def all_rules_of(repo):
    with opened(Request(repo=repo.path, base="HEAD~1", head="HEAD")) as (_, _, rules):
        return rules


def test_a_search_puts_source_first_and_names_the_files_that_do_not_fit(repo, api):
    many = "packing = 1  # and some words to fill the line\n" * 200
    names = ["src/pack.py", "conf/a.yaml", "tests/test_pack.py", "docs/a.md"]
    commit(repo, dict.fromkeys(names, many))
    [(text, _)] = called(repo, api, search("packing"))
    assert len(text) <= 12_000
    assert [line.split()[0] for line in text.split("\n") if "/" in line] == names
    assert text.endswith("docs/a.md (200 lines)")


def test_the_end_of_a_long_paragraph_can_be_seen(repo, api):
    paragraph = "Some words. " * 100 + "The loss is per token.\n"
    commit(repo, {"old.md": paragraph}, {"new.md": "New. " + paragraph})
    for text, _ in called(repo, api, read("old.md"), search("per token", "old.md")):
        assert "The loss is per token." in text
    assert "The loss is per token." in brief(api.requests[0])


def test_a_diff_shows_the_changed_lines_whatever_ends_them(repo, api):
    base = {"log.txt": b"1%\r50%\r100%\nloss 2\n", "dos.txt": b"a\r\nloss 2\r\n"}
    commit(repo, base, {path: data.replace(b"2", b"3") for path, data in base.items()})
    api.script(answer(findings=[]))
    assert review(repo).not_checked == ()
    assert "-4\tloss 2\n+4\tloss 3" in brief(api.requests[0])
    assert "-2\tloss 2\n+2\tloss 3" in brief(api.requests[0])


def test_a_tool_that_crashes_costs_only_its_result(repo, api, monkeypatch):
    commit(repo)
    monkeypatch.delenv("REVIEWBOT_DEBUG", raising=False)
    monkeypatch.setattr("reviewbot.ai.tools.count_flops", lambda *_, **__: 1 // 0)
    flops = "flops", {"model": "Qwen3-0.6B", "sequence_lengths": "8"}
    assert [error for _, error in called(repo, api, flops, read("train.py"))] == [True, False]

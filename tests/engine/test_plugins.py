"""Rules from installed packages, found the way pip leaves them."""

import json
import os

import reviewbot
from tests.support import ROOT, Repo, run_cli

RULE = '''
"""Every change is suspect."""
from reviewbot import Fault
open(__file__ + ".ran", "w").close()
SEVERITY = "note"
def check(context):
    yield Fault(path=None, line=None, symbol="all", summary="Hm.", origin="introduced", evidence=[])
'''
PACKAGE = {
    "my_rule.py": RULE,
    "my_rule-1.dist-info/METADATA": "Name: my-rule\nVersion: 1\n",
    "my_rule-1.dist-info/entry_points.txt": "[reviewbot.rules]\nsuspect = my_rule\n",
}


def check(repo, *import_path):
    env = {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, *import_path]))}
    return json.loads(run_cli("check", "--format", "json", cwd=repo.path, env=env).stdout)


def test_an_installed_rule_runs_and_a_broken_one_is_admitted(repo, tmp_path):
    repo.commit()
    site = Repo(tmp_path / "site")
    site.write(PACKAGE)
    assert [finding["rule"] for finding in check(repo, site.path)["findings"]] == ["suspect"]
    site.write({"my_rule.py": "import absent_package\n"})
    [gap] = check(repo, site.path)["not_checked"]
    assert (gap["rule"], "absent_package" in gap["reason"]) == ("suspect", True)


def test_no_rule_is_loaded_from_the_reviewed_tree(repo):
    repo.commit(PACKAGE)
    assert check(repo)["findings"] == []
    [gap] = check(repo, repo.path)["not_checked"]
    assert "part of the reviewed tree" in gap["reason"]
    assert not (repo.path / "my_rule.py.ran").exists()


def test_every_public_name_can_be_imported():
    assert [name for name in reviewbot.__all__ if not hasattr(reviewbot, name)] == []

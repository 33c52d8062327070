"""Which tests a change affects, and how pytest is started for them. Nothing runs here."""

import json
import shlex

import pytest

from reviewbot.runs.plan import CannotRun
from tests.runs.jobs import verify_change
from tests.runs.suite import EDITED, PROJECT, suite_job


def first_task(repo, base, head):
    tasks = []

    class Recorder:
        def run(self, review, job, plan, cancel):
            tasks.extend(plan.tasks)
            raise CannotRun("recorded")

    verify_change(repo, suite_job() | PROJECT | base, head, runner=Recorder())
    return tasks[0] if tasks else None


def chosen(repo, base, head):
    task = first_task(repo, base, head)
    files = json.loads(task.files["order.json"])["files"] if task else []
    return [path.rpartition("/test_")[2].removesuffix(".py") for path in files]


def test_the_nearest_come_first_and_strangers_not_at_all(repo):
    base = {
        "lib/model.py": "from .scale import scale\n",
        "lib/train.py": "def train():\n    import lib.model\n",
        "lib/other.py": "",
        "tests/test_a_train.py": "from lib import train\n",
        "tests/test_model.py": "import lib.model as model\n",
        "tests/test_a_user.py": "from lib.scale import scale\n",
        "tests/test_other.py": "from lib.other import x\n",
    }
    assert chosen(repo, base, EDITED) == ["scale", "a_user", "model", "a_train"]


@pytest.mark.parametrize(
    ("base", "changed"),
    [
        ({"tests/test_it.py": "mock.patch('lib.rope.rotate')"}, "lib/rope.py"),
        ({"tests/test_it.py": "load(ROOT / 'conf/a.yaml')"}, "conf/a.yaml"),
        ({"tests/test_it.py": "load('conf/b.yaml')", "conf/b.yaml": "base: a.yaml"}, "conf/a.yaml"),
        ({"tests/test_it.py": "load('a.yaml')", "a.yaml": "_target_: lib.rope.R"}, "lib/rope.py"),
        ({"tests/test_it.py": "run(['sh', 'go.sh'])", "go.sh": "python go.py"}, "go.py"),
        ({"tests/test_it.py": "Path('conf').glob('*.yaml')"}, "conf/a.yaml"),
        ({"tests/sub/test_it.py": "", "tests/sub/conftest.py": "import lib.rope"}, "lib/rope.py"),
        ({"tests/test_it.py": "import pkg.rope"}, "src/pkg/rope.py"),
        ({"tests/test_it.py": "sys.path.append(TOOLS)\nimport convert"}, "tools/convert.py"),
        ({"tests/test_it.py": "run([python, '-m', 'lib'])"}, "lib/__main__.py"),
    ],
    ids=["string", "yaml", "inherited", "target", "sh", "glob", "conftest", "src", "added", "main"],
)
def test_what_leads_from_a_test_to_a_change(repo, base, changed):
    assert chosen(repo, base | {changed: "# old\n"}, {changed: "# new\n"}) == ["it"]


def test_the_users_of_a_fixture_come_before_its_other_neighbours(repo):
    fixture = "import pytest\n@pytest.fixture\ndef mesh(): return {}\n"
    base = {"tests/conftest.py": fixture.format(1), "tests/test_z.py": "def test_z(mesh): ..."}
    assert chosen(repo, base, {"tests/conftest.py": fixture.format(2)}) == ["z", "scale"]


def test_the_importers_of_a_deleted_module_are_chosen(repo):
    assert chosen(repo, {}, {"lib/scale.py": None}) == ["scale"]


def test_few_are_chosen_of_those_that_only_load_the_change_with_its_package(repo):
    base = {f"tests/test_{n}.py": "import lib.other" for n in range(9)}
    base |= {"lib/__init__.py": "from lib.scale import scale", "lib/other.py": ""}
    assert chosen(repo, base, EDITED) == ["scale", "0", "1", "2"]
    assert len(chosen(repo, base, {"lib/__init__.py": ""})) == 10


def test_prose_affects_none(repo):
    assert chosen(repo, {}, {"NOTES.md": "scale"}) == []


def test_the_folder_and_the_options_are_those_of_the_bases_ci(repo):
    script = 'cd "$(dirname "$0")"\npytest . -m "not {}" --cov=lib -x\n'
    head = EDITED | {"tests/run.sh": script.format("doubles")}
    task = first_task(repo, {"tests/run.sh": script.format("gpu")}, head)
    command = shlex.join(task.command)
    assert (task.directory, task.command[-1]) == ("tests", "./test_scale.py")
    assert "-m 'not gpu'" in command
    assert not any(word in command for word in ("doubles", "--cov", " -x"))


def test_the_settings_and_the_import_path_are_the_sides_own(repo):
    script = 'PYTHONPATH={0} pytest -c {0}/pytest.ini tests -m "not {0}"\n'
    base = {"old/pytest.ini": "[pytest]", "ci.sh": script.format("old")}
    head = {"old/pytest.ini": None, "new/pytest.ini": "[pytest]", "ci.sh": script.format("new")}
    task = first_task(repo, base, head | EDITED)
    assert "-m 'not old' -c new/pytest.ini" in shlex.join(task.command)
    assert json.loads(task.files["order.json"])["import_path"] == ["new"]

"""The jobs that `reviewbot init` writes."""

import pytest

from reviewbot.config.files import load_settings
from reviewbot.runs.loading import read_jobs
from tests.support import call_cli

TEST = {"tests/test_a.py": ""}


@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        ({"a.py": ""}, set()),
        (TEST, {"tests"}),
        (TEST | {"megatron/core/a.py": "", "pretrain_gpt.py": ""}, {"tests", "flops", "layouts"}),
    ],
)
def test_it_writes_those_that_it_can_see(repo, files, kinds):
    repo.commit(files)
    assert call_cli("init", cwd=repo.path).returncode == 0
    jobs = read_jobs(load_settings(None, repo.path / ".reviewbot.toml"))
    assert {job.kind for job in jobs} == kinds


def test_a_goldens_job_needs_only_its_command(repo):
    repo.commit({'cases/"a"/golden_values.json': "{}"})
    call_cli("init", cwd=repo.path)
    file = repo.path / ".reviewbot.toml"
    settings, _, table = file.read_text().partition("# [[job]]")
    file.write_text(f"{settings}[[job]]{table.replace('# ', '')}")
    [job] = read_jobs(load_settings(None, file))
    assert job.golden == 'cases/"a"/golden_values.json'

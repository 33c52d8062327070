from types import SimpleNamespace

import pytest

from tests.app.project import Project
from tests.app.server import Server
from tests.fake_github import FakeGitHub


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    """One server for the tests that neither stop it nor need other settings."""
    folder = tmp_path_factory.mktemp("app")
    # One outsider opens nearly all their pull requests.
    settings = {"gpu_jobs": 1, "author_reviews": 9999}
    sources = f"acme/unused,ACME/inner={folder / 'library'}"
    with (
        FakeGitHub() as github,
        Server(github, folder, **settings, submodule_sources=sources) as app,
    ):
        github.hooks.url = app.hook
        yield SimpleNamespace(github=github, app=app)


@pytest.fixture
def app(shared, tmp_path):
    """It asks for `tmp_path` so that the test's repositories last until the server is idle."""
    shared.app.new_errors()
    yield shared.app
    # Leave no run behind that would hold the one GPU slot.
    for hosted in shared.github.repositories.values():
        for run in hosted.runs:
            if run.status != "completed":
                run.end("cancelled")
    shared.app.settle()
    shared.github.validation.conclude()
    assert shared.app.new_errors() == []


@pytest.fixture
def project(app, tmp_path):
    """Makes a repository that the shared server reviews."""
    return lambda files=None: Project(app.github, tmp_path, files)

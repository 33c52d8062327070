"""A private submodule is read only for the repositories that the operator names."""

import ssl

import pytest
import trustme

from reviewbot.app.settings import load_settings
from reviewbot.errors import ReviewError
from tests.app.project import MAINTAINER, Project
from tests.app.server import Server, environment
from tests.fake_github import FakeGitHub, repositories
from tests.submodules.support import gitmodules
from tests.support import Repo


def library(github, folder, name, **state):
    """Its newer commit, and then its older."""
    repo = Repo(folder / name)
    repositories.add(github, f"acme/{name}", repo.path, private=True, **state)
    older = repo.commit({"a.py": f"{name} = 1\n"})
    return repo.commit({"a.py": f"{name} = 2\n"}, f"Confidential work on {name}"), older


def test_only_the_named_ones_are_read_and_never_for_a_public_repository(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    with FakeGitHub(tls=tls) as github:
        pins = {name: library(github, tmp_path, name) for name in ("kernels", "payroll")}
        library(github, tmp_path, "foreign", installed=False)
        host = github.web_url.removeprefix("https://")
        modules = "".join(gitmodules(f"../{n}.git", n, n)[".gitmodules"] for n in pins)
        settings = f'[submodules]\nallowed-hosts = ["{host}"]\n'
        trainer = Project(github, tmp_path, name="acme/trainer")
        repo, files = trainer.repo, {".gitmodules": modules, ".reviewbot.toml": settings}
        base, head = (repo.commit(files, pins={n: pins[n][side] for n in pins}) for side in (0, 1))
        repo.git("branch", "--force", "main", base)

        allowed = "acme/other,ACME/trainer=acme/kernels,acme/foreign:acme/other=acme/payroll"
        server = Server(github, tmp_path / "app", fetch_submodules=True, private_submodules=allowed)
        server.environment |= dict.fromkeys(("REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"), str(trusted))
        server.environment["GIT_SSL_CAPATH"] = str(tmp_path)  # or git reads all of the system's
        with server as app:
            github.hooks.url = app.hook
            pull = trainer.hosted.open_pull(head)
            app.settle()
            [check] = trainer.checks(head)
            assert "Confidential work on kernels" in check.summary
            assert "Confidential work on payroll" not in check.summary

            trainer.hosted.private = False  # what is in the cache must not be quoted either
            pull.label("any", by=MAINTAINER)
            app.settle()
            assert "Confidential" not in trainer.checks(head)[-1].summary
    assert [each.body for each in github.requests if each.path.endswith("/access_tokens")] == [
        {"repository_ids": [trainer.hosted.id]},
        {"repositories": ["kernels"], "permissions": {"contents": "read"}},
    ]
    assert "acme/foreign, which this installation lacks" in app.log
    stored = b"".join(path.read_bytes() for path in app.folder.rglob("*") if path.is_file())
    assert not any(token.encode() in stored for token in github.tokens)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("true", "must say which repository may read which"),
        ("a/b=a/c", "FETCH_SUBMODULES is false"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(github, tmp_path, monkeypatch, text, cause):
    for name, value in environment(github, tmp_path, private_submodules=text).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ReviewError, match=f"^REVIEWBOT_PRIVATE_SUBMODULES .*{cause}"):
        load_settings()

import base64
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme

from tests.submodules.support import PATH, RULES, GitServer, Library, bump, lines, statuses

ABSENT = "1" * 40


@pytest.fixture
def serve(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("GIT_SSL_CAINFO", str(tmp_path / "ca.pem"))
    # Or git reads every authority of the system, for each connection.
    monkeypatch.setenv("GIT_SSL_CAPATH", str(tmp_path / "no-authorities"))
    (tmp_path / "no-authorities").mkdir()
    monkeypatch.setenv("no_proxy", "*")
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)
    servers = []

    def start():
        servers.append(GitServer(tmp_path, authority.issue_cert("127.0.0.1")))
        return servers[-1]

    yield start
    for each in servers:
        each.shutdown()
        each.server_close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def lib(tmp_path):
    return Library(tmp_path / "lib")


@pytest.fixture
def online(repo, server, tmp_path):
    def run(hosts=(server.host,), timeout=60, **options):
        settings = tmp_path / f"settings-{threading.get_ident()}.toml"
        settings.write_text(f"[submodules]\nallowed-hosts={list(hosts)}\nfetch-timeout={timeout}")
        return repo.review(*RULES, **{"offline": False, "config": settings} | options)

    return run


def symbols(report):
    return [finding.symbol for finding in report.findings]


def cache():
    return Path(os.environ["REVIEWBOT_CACHE_DIR"])


def test_each_pin_comes_from_its_own_url_and_is_cached(repo, lib, server, online, tmp_path):
    old, new = lib.diverge()
    for name in ("fork", "main"):
        lib.clone(tmp_path / f"{name}.git", "--single-branch", "--branch", name)
    bump(repo, old, new, server.url("fork.git"), server.url("main.git"))
    assert (online(offline=True).findings, server.requests) == ((), [])
    report = online()
    assert (symbols(report), report.not_checked) == (["dropped"], ())
    server.requests.clear()
    assert (symbols(online(offline=True)), server.requests) == (["dropped"], [])


def test_a_relative_url_is_resolved_against_the_remote(repo, lib, server, online):
    repo.git("remote", "add", "origin", server.url("team/app.git"))
    bump(repo, *lib.diverge(), "../../lib")
    assert symbols(online()) == ["dropped"]


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_an_incomplete_source_is_made_up_for(repo, lib, server, online, tmp_path, option):
    bump(repo, *lib.diverge(), server.url("lib"))
    source = lib.clone(tmp_path / "source", "--no-single-branch", option)
    report = online(submodule_sources=[source])
    assert (statuses(report), report.not_checked) == (["dropped"], ())


@pytest.mark.parametrize("version_2", [True, False])
def test_a_local_copy_does_not_hide_an_unpushed_pin(repo, lib, server, online, tmp_path, version_2):
    server.speaks_version_2 = version_2
    lib.clone(tmp_path / "public.git")
    bump(repo, lib.root, lib.commit({"c.py": lines("c")}), server.url("public.git"))
    for sources in ([lib.path], []):
        assert symbols(online(submodule_sources=sources)) == ["unpublished"]


def test_a_server_that_refuses_ids_proves_nothing_by_it(repo, lib, server, online):
    server.speaks_version_2 = False
    _, new, _ = lib.line("topic", *({"n.py": lines("n", size)} for size in (1, 2, 3)))
    lib.git("update-ref", "refs/pull/1/head", "topic")
    lib.branch("topic", lib.root)
    bump(repo, lib.root, new, server.url("lib"))
    report = online()
    assert (report.findings, report.not_checked) == ((), ())
    assert report.submodules[0].relation == "forward"


def test_the_cache_does_not_speak_for_the_url(repo, lib, server, online, tmp_path):
    public = lib.clone(tmp_path / "public.git")
    bump(repo, lib.root, lib.commit({"c.py": lines("c")}), server.url("public.git"))
    assert symbols(online()) == ["unpublished"]
    lib.commit()
    lib.git("push", "--quiet", public, "main")
    assert symbols(online()) == []
    lib.git("push", "--quiet", "--force", public, f"{lib.root}:main")
    lib.git("-C", public, "gc", "--quiet", "--prune=now")
    assert symbols(online()) == ["unpublished"]


def test_a_change_of_url_alone_is_checked(repo, lib, server, online, tmp_path):
    lib.clone(tmp_path / "upstream.git")
    pin = lib.commit({"c.py": lines("c")})
    bump(repo, pin, pin, server.url("lib"), server.url("upstream.git"))
    assert symbols(online()) == ["unpublished"]


def test_an_old_pin_that_is_gone_is_no_fault_of_the_change(repo, lib, server, online):
    bump(repo, ABSENT, lib.root, server.url("lib"))
    report = online()
    assert report.findings == ()
    assert "the old pin `111111111` could not be had" in report.not_checked[0].reason


@pytest.mark.parametrize("status", [401, 404, 500])
def test_an_error_is_not_a_verdict(repo, lib, server, online, status):
    server.intercept = lambda request: (status, {})
    bump(repo, lib.root, ABSENT, server.url("lib"))
    report = online(submodule_sources=[lib.path])
    assert report.findings == ()
    assert [(gap.rule, gap.path) for gap in report.not_checked] == [(r, PATH) for r in RULES]
    assert "could not be fetched" in report.not_checked[0].reason


def test_a_silent_server_times_out(repo, lib, server, online):
    done = threading.Event()
    server.intercept = lambda request: done.wait() and (500, {})
    bump(repo, lib.root, ABSENT, server.url("lib"))
    try:
        report = online(timeout=0.3)
    finally:
        done.set()
    assert "no answer in 0.3 s" in report.not_checked[0].reason


def test_only_https_on_allowed_hosts_is_contacted(repo, lib, server, serve, online):
    other, pins = serve(), lib.diverge()
    for url in (
        other.url("lib"),
        f"https://{server.host}@{other.host}/lib",
        f"http://user:secret@{server.host}/lib",
        lib.path.as_uri(),
    ):
        bump(repo, *pins, url)
        report = online()
        assert (report.findings, len(report.not_checked)) == ((), 2)
        assert "secret" not in report.model_dump_json()
    assert server.requests == other.requests == []


def test_a_redirect_is_followed_only_on_the_same_host(repo, lib, server, serve, online):
    other = serve()
    bump(repo, *lib.diverge(), server.url("renamed"))

    def redirect_to(target):
        location = {"Location": target.url("lib/info/refs?service=git-upload-pack")}
        server.intercept = lambda request: (301, location) if "renamed" in request.path else None

    redirect_to(other)
    assert "redirects away" in online().not_checked[0].reason
    assert other.requests == []
    redirect_to(server)
    assert symbols(online()) == ["dropped"]


def test_git_settings_cannot_reroute_or_decorate_a_request(
    repo, lib, server, serve, online, tmp_path, monkeypatch
):
    other, settings = serve(), tmp_path / "gitconfig"
    settings.write_text(
        f'[url "{other.url("")}"]\ninsteadOf = {server.url("")}\n[http]\nextraHeader = X-Key: 1\n'
        f'[http "{server.url("")}"]\nextraHeader = X-Own: 1\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    bump(repo, *lib.diverge(), server.url("lib"))
    assert (symbols(online()), other.requests) == (["dropped"], [])
    assert {(each["X-Key"], each["X-Own"]) for each in server.requests} == {(None, "1")}


def test_the_token_goes_to_its_own_host_alone(repo, lib, server, serve, online, monkeypatch):
    other = serve()
    monkeypatch.setenv("GITHUB_SERVER_URL", server.url(""))
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    login = "Basic " + base64.b64encode(b"x-access-token:made-up").decode()
    challenge = (401, {"WWW-Authenticate": 'Basic realm="git"'})
    server.intercept = lambda r: None if r.headers["Authorization"] == login else challenge
    other.intercept = lambda request: challenge
    bump(repo, *lib.diverge(), other.url("lib"), server.url("lib"))
    assert symbols(online(hosts=[server.host, other.host])) == ["dropped"]
    assert {each["Authorization"] for each in other.requests} == {None}
    assert not any(b"made-up" in f.read_bytes() for f in cache().rglob("*") if f.is_file())


@pytest.mark.parametrize("damaged", ["*.pack", "*.idx", "config", "HEAD"])
@pytest.mark.long
def test_a_damaged_cache_is_survived(repo, lib, server, online, damaged):
    bump(repo, *lib.diverge(), server.url("lib"))
    online()
    for file in list(cache().rglob(damaged)):
        data = file.read_bytes()
        file.unlink()
        file.write_bytes(data[:12] + b"[" * max(0, len(data) - 32) + data[-20:])
        if damaged == "HEAD":
            file.unlink()
    report = online()
    assert (symbols(report), report.not_checked) == (["dropped"], ())


def test_a_cache_whose_files_alone_are_corrupt_heals(repo, lib, server, online):
    bump(repo, *lib.diverge(), server.url("lib"))
    online()
    for pack in cache().rglob("*.pack"):
        data = bytearray(pack.read_bytes())
        for row in map(str.split, repo.git("verify-pack", "--verbose", pack).splitlines()):
            if row[1] == "blob":
                data[int(row[4]) + int(row[3]) - 1] ^= 0xFF  # in its checksum
        pack.unlink()
        pack.write_bytes(data)
    report = online()
    assert (symbols(report), report.not_checked) == (["dropped"], ())
    for pack in cache().rglob("*.pack"):
        repo.git("verify-pack", pack)


def test_a_cache_that_cannot_be_written_is_done_without(repo, lib, server, online):
    (cache() / "submodules").write_text("in the way")
    bump(repo, *lib.diverge(), server.url("lib"))
    assert symbols(online()) == ["dropped"]


def test_runs_can_share_the_cache(repo, lib, server, online):
    bump(repo, *lib.diverge(), server.url("lib"))
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda _: online(), range(3)))
    assert [(symbols(each), each.not_checked) for each in reports] == [(["dropped"], ())] * 3

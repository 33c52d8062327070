import pytest

from reviewbot.repo.remote import web_url


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://user:secret@example.com/org/repo.git", "https://example.com/org/repo"),
        ("git@example.com:org/repo.js.git", "https://example.com/org/repo.js"),
        ("ssh://git@example.com:2222/org/repo/", "https://example.com/org/repo"),
        ("/srv/git/org/repo", None),
    ],
)
def test_web_url(remote, url):
    assert web_url(remote) == url

import pytest

from reviewbot.submodules import urls


@pytest.mark.parametrize(
    "url",
    [
        "https://git.invalid/ml/lib.git",
        "https://GIT.invalid:443/ml/lib.git/",
        "https://user:secret@git.invalid/ml/lib.git",
        "https://other.invalid@git.invalid/ml/lib.git",
        "ssh://git@git.invalid:2222/ml/lib.git",
        "git@git.invalid:ml/lib.git",
    ],
)
def test_spellings_of_one_repository(url):
    assert urls.parse(url).url == "https://git.invalid/ml/lib.git"


@pytest.mark.parametrize(
    "url",
    [
        "http://git.invalid/lib",
        "file:///srv/lib",
        "/srv/lib",
        "ext::helper",
        "--upload-pack=x:y",
        "https://a@b@git.invalid/lib",
        "https://other.invalid\\@git.invalid/lib",
        "https://other.invalid#@git.invalid/lib",
        "https://git.invalid/ml/../lib",
        "https://git.invalid/ml/%2e%2e/lib",
        "https://git.invalid/lib?x=1",
        "https://git.invalid/lib\n",
    ],
)
def test_anything_unusual_is_refused(url):
    assert urls.parse(url) is None


def test_a_relative_url_stays_on_the_host():
    parent = "git@git.invalid:ml/app.git"
    assert urls.resolve("../../x/lib.git", parent) == "https://git.invalid/x/lib.git"
    assert urls.parse(urls.resolve("../../../other.invalid/lib", parent)) is None
    assert urls.resolve("../lib", None) == "../lib"

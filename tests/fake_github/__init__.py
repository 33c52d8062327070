"""One stateful fake of GitHub's API, as a real HTTP server on loopback.

`server.py` has what every endpoint shares: routing, tokens, permissions, paging and faults. Each
area of the API is a module of `@route` handlers, which keeps its state on `Repository` and is
imported here. Git data is read from real repositories.
"""

from tests.fake_github import actions, repositories
from tests.fake_github.server import FakeGitHub, Response

__all__ = ["FakeGitHub", "Response", "actions", "repositories"]

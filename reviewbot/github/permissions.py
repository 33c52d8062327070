"""What a person may do in a repository."""

from urllib.parse import quote

from reviewbot.github.client import Client, unless_refused


def may_write(client: Client, repository: str, login: str) -> bool:
    """Not by `author_association`, which is a relationship rather than a permission."""
    path = f"/repos/{repository}/collaborators/{quote(login, safe='')}/permission"
    with unless_refused(404):  # the account is gone
        return client.get(path)["permission"] in ("admin", "write")
    return False

"""The documents that many replies and webhooks hold, with every field that GitHub promises."""

import zlib

LONG_AGO = "2024-01-01T00:00:00Z"
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")
_USER_LINKS = "events followers following gists organizations received_events repos starred"
_REPOSITORY_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases
    stargazers statuses subscribers subscription tags teams trees
"""
_REPOSITORY_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count
    subscribers_count watchers watchers_count
"""
_REPOSITORY_FLAGS = """
    archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki
"""


def id_of(name):
    """The same in every run."""
    return zlib.crc32(name.encode())


def identified(kind, number):
    return {"id": number, "node_id": f"{kind}_{number}"}


def links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def hrefs(**addresses):
    return {name: {"href": address} for name, address in addresses.items()}


def user(github, login, kind="User"):
    url = f"{github.url}/users/{login}"
    return {
        **identified("User", id_of(login)),
        **links(url, f"{_USER_LINKS} subscriptions avatar"),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else kind,
        "url": url,
        "html_url": f"{github.web_url}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(github, login):
    return {
        **user(github, login),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
    }


def repository(github, name, default_branch, *, private, fork=False):
    url, html_url = f"{github.url}/repos/{name}", f"{github.web_url}/{name}"
    owner, _, short_name = name.partition("/")
    return {
        **identified("Repository", id_of(name)),
        **links(url, _REPOSITORY_LINKS),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), LONG_AGO),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{html_url}.git"),
        "name": short_name,
        "full_name": name,
        "owner": user(github, owner, "User" if fork else "Organization"),
        "default_branch": default_branch,
        "private": private,
        "visibility": "private" if private else "public",
        "fork": fork,
        "topics": [],
        "url": url,
        "html_url": html_url,
        "svn_url": html_url,
    }


def app(github, number):
    """Ours, or else that of Actions."""
    ours = github.app
    slug, owner = (ours.slug, ours.owner) if number == ours.id else ("github-actions", "github")
    return {
        **identified("App", number),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
        **dict.fromkeys(("html_url", "external_url"), f"{github.web_url}/apps/{slug}"),
        "slug": slug,
        "name": slug,
        "owner": user(github, owner, "Organization"),
        "description": "",
        "permissions": dict(ours.permissions) if number == ours.id else {},
        "events": list(ours.events) if number == ours.id else [],
    }


def installation(github):
    ours = github.app
    url = f"{github.url}/app/installations/{ours.installation_id}"
    return {
        **links(url, "access_tokens repositories html"),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
        **dict.fromkeys(("account", "single_file_name", "suspended_at", "suspended_by")),
        "id": ours.installation_id,
        "app_id": ours.id,
        "app_slug": ours.slug,
        "target_id": id_of(ours.owner),
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": dict(ours.permissions),
        "events": list(ours.events),
    }


def reaction_counts(url, reactions):
    counts = {name: sum(each.content == name for each in reactions) for name in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(reactions), **counts}

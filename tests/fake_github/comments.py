"""Comments in a pull request's conversation, and what they share with those on lines."""

from dataclasses import dataclass, field

from tests.fake_github import shapes
from tests.fake_github.accounts import ACTIONS_APP_ID, ACTIONS_LOGIN, can_push
from tests.fake_github.routing import Refused, Response, by_id, checked_text, one_of, require, route


@dataclass
class Reaction:
    id: int
    user: str
    content: str
    created_at: str

    def document(self, github):
        return {
            **shapes.identified("Reaction", self.id),
            "user": shapes.user(github, self.user),
            "content": self.content,
            "created_at": self.created_at,
        }


@dataclass(eq=False)
class Comment:
    """A kind of comment adds `siblings`, `described` and `announce`."""

    pull: object = field(repr=False)
    user: str
    body: str
    earlier_bodies: list = field(default_factory=list)
    reactions: list = field(default_factory=list)

    def __post_init__(self):
        checked_text(self.body)
        self.github, self.repository = self.pull.github, self.pull.repository
        self.id = next(self.github.ids)
        self.created_at = self.updated_at = self.github.clock.now()

    def edit(self, body, *, by=None):
        """As on GitHub, the comment keeps its author whoever edits it."""
        with self.github.hooks.action():
            self.rewrite(body, by or self.user)

    def delete(self, *, by=None):
        with self.github.hooks.action():
            self.remove(by or self.user)

    def publish(self):
        self.siblings.append(self)
        self.pull.touch()
        self.announce("created", self.user)
        return self

    def rewrite(self, body, by):
        before, self.body = self.body, checked_text(body)
        self.earlier_bodies.append(before)
        self.updated_at = self.github.clock.now()
        self.pull.touch()
        self.announce("edited", by, changes={"body": {"from": before}})

    def remove(self, by):
        self.siblings.remove(self)
        self.pull.touch()
        self.announce("deleted", by)

    def _shared(self, kind, url, anchor):
        return {
            **shapes.identified(kind, self.id),
            "url": url,
            "html_url": f"{self.pull.html_url}#{anchor}{self.id}",
            "user": shapes.user(self.github, self.user),
            "author_association": self.repository.association(self.user),
            "body": self.body,
            "created_at": self.created_at,
            "updated_at": self.updated_at,
            "reactions": shapes.reaction_counts(url, self.reactions),
        }


class IssueComment(Comment):
    @property
    def siblings(self):
        return self.pull.comments

    def described(self):
        github, url = self.github, f"{self.repository.url}/issues/comments/{self.id}"
        app_id = {github.app.login: github.app.id, ACTIONS_LOGIN: ACTIONS_APP_ID}.get(self.user)
        return {
            **self._shared("IssueComment", url, "issuecomment-"),
            "issue_url": self.pull.issue_url,
            "performed_via_github_app": app_id and shapes.app(github, app_id),
        }

    def announce(self, action, by, **parts):
        parts |= {"issue": self.pull.as_issue(), "comment": self.described()}
        self.github.hooks.emit(self.repository, "issue_comment", action, by, **parts)


def listed(request, comments):
    since = request.query.get("since", "")
    return [each for each in comments if each.updated_at >= since]


def _find(repository, kind, number):
    name = {"issues": "comments", "pulls": "review_comments"}[kind]
    return by_id(
        (each for pull in repository.pulls.values() for each in getattr(pull, name)), number
    )


def _own(repository, request, kind, number):
    comment, token = _find(repository, kind, number), request.token
    if not (token.app_id or token.login == comment.user or can_push(repository, token.login)):
        raise Refused(403, "Must have write access to the repository.")
    return comment


def _serve_each(kind):
    path = f"/{kind}/comments/{{number}}"

    @route(f"GET {path}", needs="pull_requests:read")
    def get_comment(github, repository, request, number):
        return Response(200, _find(repository, kind, number).described())

    @route(f"PATCH {path}", needs="pull_requests:write")
    def edit_comment(github, repository, request, number):
        comment = _own(repository, request, kind, number)
        require(request.body, "body")
        comment.rewrite(request.body["body"], request.token.login)
        return Response(200, comment.described())

    @route(f"DELETE {path}", needs="pull_requests:write")
    def delete_comment(github, repository, request, number):
        _own(repository, request, kind, number).remove(request.token.login)
        return Response(204)

    @route(f"GET {path}/reactions", needs="pull_requests:read")
    def list_reactions(github, repository, request, number):
        reactions = [
            each.document(github)
            for each in _find(repository, kind, number).reactions
            if request.query.get("content") in (None, each.content)
        ]
        return github.page(request, reactions)

    @route(f"POST {path}/reactions", needs="pull_requests:write")
    def react(github, repository, request, number):
        reactions, login = _find(repository, kind, number).reactions, request.token.login
        require(request.body, "content")
        content = one_of(request.body["content"], shapes.REACTIONS)
        for each in reactions:
            if (each.user, each.content) == (login, content):
                return Response(200, each.document(github))
        reactions.append(Reaction(next(github.ids), login, content, github.clock.now()))
        return Response(201, reactions[-1].document(github))


_serve_each("issues")
_serve_each("pulls")


@route("GET /issues/{number}/comments", needs="pull_requests:read")
def list_comments(github, repository, request, number):
    return github.page(request, listed(request, repository.pull(number).comments))


@route("POST /issues/{number}/comments", needs="pull_requests:write")
def create_comment(github, repository, request, number):
    pull = repository.pull(number)
    require(request.body, "body")
    comment = IssueComment(pull, request.token.login, request.body["body"]).publish()
    return Response(201, comment.described())

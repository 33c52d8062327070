"""Reviews, and the threads that they start on lines of the diff."""

import copy
from dataclasses import dataclass, field

from tests.fake_github import diffs, shapes
from tests.fake_github.comments import Comment, listed
from tests.fake_github.diffs import unprocessable
from tests.fake_github.routing import Response, by_id, checked_text, invalid, one_of, require, route

_STATES = {
    None: "PENDING",
    "APPROVE": "APPROVED",
    "COMMENT": "COMMENTED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
}


@dataclass(eq=False)
class Review:
    pull: object = field(repr=False)
    user: str
    body: str
    state: str
    commit_id: str
    comments: list = field(default_factory=list)

    def __post_init__(self):
        self.id, self.submitted_at = next(self.pull.github.ids), self.pull.github.clock.now()

    def described(self):
        pull = self.pull
        html_url = f"{pull.html_url}#pullrequestreview-{self.id}"
        return {
            **shapes.identified("Review", self.id),
            **({} if self.state == "PENDING" else {"submitted_at": self.submitted_at}),
            "user": shapes.user(pull.github, self.user),
            "author_association": pull.repository.association(self.user),
            "body": self.body,
            "state": self.state,
            "commit_id": self.commit_id,
            "html_url": html_url,
            "pull_request_url": pull.url,
            "_links": shapes.hrefs(html=html_url, pull_request=pull.url),
        }


@dataclass(eq=False, kw_only=True)
class ReviewComment(Comment):
    review: Review = field(repr=False)
    path: str
    side: str
    start_side: str | None
    original_commit_id: str
    original_line: int
    original_start_line: int | None
    original_position: int
    merge_base: str = field(repr=False)
    diff_hunk: str = field(repr=False)
    in_reply_to: object = field(default=None, repr=False)
    # These follow the head. The numbers are None once the comment is outdated.
    commit_id: str | None = None
    line: int | None = None
    start_line: int | None = None
    position: int | None = None

    @property
    def siblings(self):
        return self.pull.review_comments

    @property
    def replies(self):
        return [each for each in self.siblings if each.in_reply_to is self]

    def reply(self, body, *, by=None):
        with self.github.hooks.action():
            return (self.in_reply_to or self).add_reply(body, by or self.pull.user)

    def add_reply(self, body, by):
        """As on GitHub, a reply comes in an empty review of its own."""
        reply = copy.copy(self)
        Comment.__init__(reply, self.pull, by, body)
        reply.review = Review(self.pull, by, "", "COMMENTED", self.pull.head, [reply])
        reply.in_reply_to = self
        return reply.publish()

    def follow_head(self):
        head = self.pull.head
        base = _merge_base(self.pull, head)
        diff = diffs.file_diff(self.repository, base, head, self.path)

        def moved(side, number):
            if diff is None or number is None:
                return None
            ends = (self.original_commit_id, head, self.path)
            ends = ends if side == "RIGHT" else (self.merge_base, base, diff.old_path)
            number = diffs.moved(self.repository, *ends, number)
            return number if (side, number) in diff.lines else None

        line = moved(self.side, self.original_line)
        start_line = moved(self.start_side, self.original_start_line)
        if line and (start_line or not self.original_start_line):
            self.commit_id, self.line, self.start_line = head, line, start_line
            self.position = diff.lines[self.side, line].position
        else:
            self.commit_id = self.commit_id or self.original_commit_id
            self.line = self.start_line = self.position = None

    def described(self):
        """GitHub gives null for an outdated place. Its REST schema allows only an absent key."""
        place = ("line", "position")
        return {name: value for name, value in self._whole().items() if value or name not in place}

    def _whole(self):
        url = f"{self.repository.url}/pulls/comments/{self.id}"
        shared = self._shared("ReviewComment", url, "discussion_r")
        moving = ("commit_id", "line", "start_line", "position")
        names = ("path", "side", "start_side", "diff_hunk", *moving)
        return {
            **shared,
            **{name: getattr(self, name) for name in names},
            **{f"original_{name}": getattr(self, f"original_{name}") for name in moving},
            **({"in_reply_to_id": self.in_reply_to.id} if self.in_reply_to else {}),
            "pull_request_review_id": self.review.id,
            "pull_request_url": self.pull.url,
            "subject_type": "line",
            "_links": shapes.hrefs(self=url, html=shared["html_url"], pull_request=self.pull.url),
        }

    def announce(self, action, by, **parts):
        parts |= {"pull_request": self.pull.described(), "comment": self._whole()}
        self.github.hooks.emit(self.repository, "pull_request_review_comment", action, by, **parts)


def _merge_base(pull, commit):
    return pull.repository.must_git("merge-base", pull.base_sha, commit)


def submit(pull, by, asked):
    """All of it or nothing."""
    state, body = _STATES[one_of(asked.get("event"), _STATES)], asked.get("body", "")
    if body or state in ("COMMENTED", "CHANGES_REQUESTED"):
        checked_text(body)
    if by == pull.user and state in ("APPROVED", "CHANGES_REQUESTED"):
        raise unprocessable("Can not approve or request changes on your own pull request")
    if any((each.user, each.state) == (by, "PENDING") for each in pull.reviews):
        raise unprocessable("User can only have one pending review per pull request")
    commit = asked.get("commit_id", pull.head)
    if commit not in (*pull.heads, *pull.commits):
        raise unprocessable("The commitOID is not part of the pull request")
    review, base = Review(pull, by, body, state, commit), _merge_base(pull, commit)
    review.comments = [_start_thread(review, base, each) for each in asked.get("comments", [])]
    pull.reviews.append(review)
    if state != "PENDING":
        pull.touch()
        for comment in review.comments:
            comment.publish()
    return review


def _start_thread(review, base, asked):
    require(asked, "path", "body")
    diff = diffs.file_diff(review.pull.repository, base, review.commit_id, asked["path"])
    last = diffs.locate(diff, asked)
    comment = ReviewComment(
        review.pull,
        review.user,
        asked["body"],
        review=review,
        path=asked["path"],
        side=asked.get("side", "RIGHT"),
        start_side=asked.get("start_side"),
        original_commit_id=review.commit_id,
        original_line=asked["line"],
        original_start_line=asked.get("start_line"),
        original_position=last.position,
        merge_base=base,
        diff_hunk=diff.excerpt(last),
    )
    comment.follow_head()
    return comment


@route("GET /pulls/{number}/reviews", needs="pull_requests:read")
def list_reviews(github, repository, request, number):
    pull, login = repository.pull(number), request.token.login
    reviews = [each for each in pull.reviews if each.state != "PENDING" or each.user == login]
    reviews += [each.review for each in pull.review_comments if each.in_reply_to]
    return github.page(request, sorted(reviews, key=lambda review: review.id))


@route("POST /pulls/{number}/reviews", needs="pull_requests:write")
def create_review(github, repository, request, number):
    review = submit(repository.pull(number), request.token.login, request.body or {})
    return Response(200, review.described())


@route("GET /pulls/{number}/comments", needs="pull_requests:read")
def list_review_comments(github, repository, request, number):
    comments = listed(request, repository.pull(number).review_comments)
    if order := request.query.get("sort"):  # without it, `direction` is ignored
        comments.sort(key=lambda comment: getattr(comment, f"{order}_at"))
        comments = comments[:: -1 if request.query.get("direction") == "desc" else 1]
    return github.page(request, comments)


@route("POST /pulls/{number}/comments/{comment_id}/replies", needs="pull_requests:write")
def create_reply(github, repository, request, number, comment_id):
    comment = by_id(repository.pull(number).review_comments, comment_id)
    require(request.body, "body")
    if comment.in_reply_to:
        raise invalid("Replies to replies are not supported")
    return Response(201, comment.add_reply(request.body["body"], request.token.login).described())

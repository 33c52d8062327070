"""The merge queue, in which each pull request is merged on top of those before it."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class MergeGroup:
    pull: object = field(repr=False)
    base: str  # the commit that it was merged onto
    head: str

    @property
    def ref(self):
        return f"refs/heads/gh-readonly-queue/{self.pull.base}/pr-{self.pull.number}-{self.base}"

    def announce(self, action, by, **parts):
        repository = self.pull.repository
        parts["merge_group"] = {
            "head_sha": self.head,
            "head_ref": self.ref,
            "base_sha": self.base,
            "base_ref": f"refs/heads/{self.pull.base}",
            "head_commit": repository.commit(self.head),
        }
        repository.github.hooks.emit(repository, "merge_group", action, by, **parts)


def _queue_of(pull):
    return [group for group in pull.repository.merge_queue if group.pull.base == pull.base]


def enter(pull, by):
    repository, ahead = pull.repository, _queue_of(pull)
    if pull.state != "open" or pull.draft or any(group.pull is pull for group in ahead):
        raise ValueError("only an open pull request that is ready can be queued, and only once")
    base = ahead[-1].head if ahead else repository.tip(pull.base)
    tree = repository.must_git("merge-tree", "--write-tree", base, pull.head)
    message = f"Merge pull request #{pull.number} from {pull.user}/{pull.branch}\n\n{pull.title}"
    # The date makes each entry a new commit, even for the same parents.
    dated = f"GitHub <noreply@example.com> {pull.github.clock.seconds()} +0000"
    parents = f"parent {base}\nparent {pull.head}"
    text = f"tree {tree}\n{parents}\nauthor {dated}\ncommitter {dated}\n\n{message}\n"
    head = repository.must_git("hash-object", "-w", "-t", "commit", "--stdin", text=text)
    group = MergeGroup(pull, base, head)
    repository.must_git("update-ref", group.ref, head)
    repository.merge_queue.append(group)
    group.announce("checks_requested", by)
    return group


def leave(pull, by):
    """If it is queued. The groups behind it hold its commits, so they are made anew."""
    queue = _queue_of(pull)
    place = next((index for index, group in enumerate(queue) if group.pull is pull), len(queue))
    for group in queue[place:]:
        pull.repository.merge_queue.remove(group)
        pull.repository.must_git("update-ref", "-d", group.ref)
        group.announce("destroyed", by, reason="dequeued" if group.pull is pull else "invalidated")
    for group in queue[place + 1 :]:
        enter(group.pull, by)

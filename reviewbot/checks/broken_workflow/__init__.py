"""A CI workflow names something that is not there, or says what cannot work.

- **Names:** a job, step, output, input, matrix key or `env` variable that is not declared, and a
  `workflow_run` that waits for no workflow.
- **Calls** of local workflows and actions: a file that is gone or not checked out, an input or
  secret that is not taken or not passed, text for a boolean. Untouched callers count.
- **Expressions** that do not parse, use a context where it is not allowed, or always come out the
  same, such as a boolean compared with `'true'`.
- **Artifacts:** two uploads of one name, as from a matrix, and a download that nothing uploads
  or that does not wait for its upload.
- **GitLab CI:** a `needs`, `dependencies`, `extends` or `!reference` that names nothing.

What is refused or fails is a blocker. What is silently empty is a warning.

### When it stays quiet

- The base had the same flaw.
- The value has a fallback, as in `inputs.ref || 'main'`, or its test ends in `|| true`.
- Another repository's workflow, action or include may supply the name, and the change neither
  removes nor misspells it.
- The uploads have `overwrite`, or conditions that may keep them apart.

### Fix

Declare the name, or use the suggested one.

### Limits

Other repositories are not read. Keys are not checked against GitHub's schema.
"""

from collections.abc import Iterator

from reviewbot.lang.layout import is_action, is_workflow
from reviewbot.rule import Context, Fault

SEVERITY = "blocker"


def check(context: Context) -> Iterator[Fault]:
    if changed := context.change.both_names(lambda path: is_workflow(path) or is_action(path)):
        from reviewbot.checks.broken_workflow.find import github_faults

        yield from github_faults(context, set(filter(None, changed)))
    if context.change.changed(".yml", ".yaml") and context.head.exists(".gitlab-ci.yml"):
        from reviewbot.checks.broken_workflow.gitlab import gitlab_faults

        yield from gitlab_faults(context)

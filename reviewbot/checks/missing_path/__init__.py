"""A script, config, manifest or page names a file, folder or module that the tree lacks.

It reports what a deletion or a move leaves behind, and new references to nothing, in:

- commands of scripts, workflows, Makefiles, Dockerfiles, YAML, Python and docs;
- `COPY`, `working-directory` and console scripts;
- recipes, test lists, Python strings and paths built from `__file__`;
- relative links, toctrees, includes, and links to this repository's default branch.

It is a blocker where a command or build must fail, and otherwise a warning. These are notes: a
moved file's own usage, a link on a model's card or marked `(internal)`, all but the commands of an
agent's skill, a path that an aside, new prose or sample code only names, and a page's old suffix in
a message of Python's.

### When it stays quiet

- It, or the class that a page names in it, was missing at the base too.
- The path is ignored by git, in a submodule, or written, cloned or checked for first.
- It is a placeholder, an exclusion, in a comment, or a licence that setuptools builds without.
- The page is dated, or calls the path old.
- Nothing ties a new path to this tree: not its folder, a namesake or the history.

### Fix

After a move the finding has a patch. `--fix` applies it if the file kept its name or its content.

### Limits

A script's folder is a guess unless it has a `cd`. JSON, notebooks, anchors and a site's routes are
not read. A shallow clone finds less.
"""

from collections.abc import Iterator

from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.missing_path.suspects import suspects_of

    if paths := suspects_of(context):
        from reviewbot.checks.missing_path.explain import faults
        from reviewbot.checks.missing_path.find import newly_missing

        yield from faults(context, newly_missing(context, paths))

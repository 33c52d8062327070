"""A command passes a Hydra-style override that its program's config refuses.

Commands are read from scripts, workflows, YAML, Python and docs, and followed to the config that
their entry point composes. Whichever side the change edits, the rule reports:

- `key=value` or `~key` for a key that is absent, also inside a dict value;
- `+key=value` for one that is present;
- a group's option, or a `--config-name`, that has no file;
- a key with no field in the dataclass that takes the overrides;
- `${key}` in a value, for a key that the change removes;
- a Hydra program that loses its default config, even if no command starts it.

It is a blocker where a command will stop. It is a warning in docs, under a condition, on the
program itself, or where the loader may let the key pass.

### When it stays quiet

- The command already failed at the base.
- The loader is lenient or out of sight, and the change leaves code that names the key.
- Words that cannot be seen may choose another config, and some config has the key.
- The page is dated, as a changelog is, or says that the key is old.
- The program intercepts the word, or a test expects the failure.

### Fix

After a rename or a move, the finding has a diff. `--fix` does not apply it.

### Limits

Other values are not checked. A last `"$@"` is taken to be empty.
"""

from collections.abc import Iterator

from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.broken_override.suspects import suspects_of

    if any(suspects := suspects_of(context)):
        from reviewbot.checks.broken_override.users import users_of

        users = users_of(context, suspects)
        if users.paths or users.programs:
            from reviewbot.checks.broken_override.find import faults

            yield from faults(context, users)

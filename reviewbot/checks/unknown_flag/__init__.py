"""A command passes a flag that its parser does not take, or code reads one that is not defined.

Commands are read from scripts, workflows, Makefiles, Dockerfiles, YAML, Python and docs. They are
followed through launchers such as `torchrun` to the entry point's argparse, click or tyro parser,
with any flags made from dataclasses. The rule reports:

- a flag that the parser lacks, or an abbreviation that has become ambiguous;
- a value outside `choices`;
- a required flag that the command lacks;
- `args.x` that no flag sets.

It is a blocker where the program will stop. It is a warning in docs and test configs, under a
condition, or where the parser is lenient or out of sight.

### When it stays quiet

- The command already failed at the base, perhaps in another format of the same page.
- The parser is lenient, or a dependency may add flags, and this change did not remove the flag.
- The page is dated, as a changelog is, or says that the flag is old.
- A test or script expects the failure, or the script first checks out a release or edits the
  program.

### Fix

Use the new name, drop the flag, or keep the old name as an alias.

### Limits

Subcommands share their flags. A field is taken to have every usual spelling, such as `--no-x`.
For tyro, only what the change removes from a dataclass is reported. Notebooks are not read, nor are
the parsers of typer and fire.
"""

from collections.abc import Iterator

from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.unknown_flag.suspects import suspects_of

    if any(suspects := suspects_of(context)):
        from reviewbot.checks.unknown_flag.find import faults

        yield from faults(context, suspects)

"""Statements that a key is set or switched, against the resolved configs at head."""

from collections.abc import Iterator, Sequence

from reviewbot.claims.document import Block
from reviewbot.claims.statements.settings import find_settings
from reviewbot.claims.statements.verdicts import allowing_for_drafts, limited
from reviewbot.model import Claim
from reviewbot.rule import Context


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    if statements := limited(find_settings(document), "settings", context):
        from reviewbot.claims.statements.setting_verdicts import Configs, judge_setting

        configs = Configs(context.change)
        judged = [(each.key, judge_setting(each, configs)) for each in statements]
        yield from allowing_for_drafts([(key, claim) for key, claim in judged if claim])

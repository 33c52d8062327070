"""What ties a read to a producer of its name: classes, variables, or else history."""

import ast

from reviewbot.checks.stale_gate.gates import SETTINGS, read_of
from reviewbot.checks.stale_gate.producers import CI, Producer, stores
from reviewbot.checks.stale_gate.receivers import Reader, lineage
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import read_module
from reviewbot.prose import code
from reviewbot.repo.blame import blame, history_is_cut
from reviewbot.rule import Context

# The reads that each kind of producer can feed, the most telling kind first.
FEEDS = {
    "flag": ("attribute", "key"),
    "field": ("attribute", "key"),
    "attribute": ("attribute",),
    "method": ("attribute",),
    "assignment": ("attribute",),
    "entry": ("key",),
    "keyword": ("key",),
    "key": ("key", "attribute"),
    "export": ("environment variable",),
}
_OPEN_DICTS = words_of("metadata kwargs extra extras overrides")  # callers put their own keys there


def fed(context: Context, producer: Producer, reader: Reader) -> bool:
    """Whether it was this producer that the reader read, and not a namesake."""
    read, path = reader.read, reader.source.path
    if read.kind not in FEEDS[producer.kind]:
        return False
    if producer.kind == "entry" and _reads_its_siblings(context, producer, reader):
        return True
    # Any other read that this change wrote was written knowing that the producer is gone.
    old_path = context.change.base_path(path)
    before = read_module(context.base, old_path).nodes(type(read.node)) if old_path else []
    old = next((each for each in before if ast.unparse(each) == ast.unparse(read.node)), None)
    if not (old_path and old):
        return False
    if (answer := _by_code(context, producer, reader)) is not None:
        return answer
    first, second = (
        blame(context.change.repository, context.base.tree, where, [line])[line]
        for where, line in ((producer.path, producer.line), (old_path, old.lineno))
    )
    if first.is_boundary and second.is_boundary:
        question = f"whether its read of {code(read.name)} came with the line that this PR deletes"
        raise history_is_cut(path, question)
    return first.sha == second.sha


def _by_code(context: Context, producer: Producer, reader: Reader) -> bool | None:
    """None if only history can tell."""
    holder, function = "".join(reader.holders[-1:]), reader.function
    is_distinct = "_" in producer.name.strip("_")  # one word is too common a name
    if function and function.args.kwarg and function.args.kwarg.arg == holder:
        return producer.kind == "keyword" and producer.holder == function.name
    match producer.kind:
        case "keyword":
            return False
        case "flag" if any(file.new and file.new.is_gitlink for file in context.change.files):
            return False  # the new pin of a submodule may declare the flag
        case "flag" if reader.is_arguments:
            return True
        case "field" if reader.read.kind == "key" and reader.source.path == producer.path:
            return False  # the class is being built from what users wrote
        case "field" | "attribute" | "method":
            family = lineage(context.base, producer.path, producer.holder)
            path = context.change.head_path(producer.path)
            if family is None or (path and lineage(context.head, path, producer.holder) is None):
                # A dependency's class may supply it, unless the method was made for this reader.
                return None if producer.kind == "method" and is_distinct else False
            if reader.classes:
                return producer.holder in reader.classes or reader.classes[0] in family
            is_named = producer.holder in reader.source.module.source
            if is_distinct and (is_named or words_of(holder) & words_of(*family) - SETTINGS):
                return True
        case "entry" if words_of(holder) & _OPEN_DICTS:
            return False
        case "entry" | "assignment" if holder and holder == producer.holder:
            return True
        case "export" if CI.search(producer.path):
            return True
        case "key" if words_of(holder) & SETTINGS:
            return None
    return None if is_distinct else False


def _reads_its_siblings(context: Context, producer: Producer, reader: Reader) -> bool:
    """Whether the reader's function reads another key of the dict that lost this one."""
    path = context.change.head_path(producer.path)
    if not (path and reader.function and "_" in producer.name):
        return False
    home = read_module(context.head, path)
    keys = {
        each.name
        for each in stores(home)
        if (each.kind, each.holder) == ("entry", producer.holder) and "_" in each.name
        if home.qualified_name(each.node) == producer.scope
    }
    reads = (read_of(reader.source.module, node) for node in ast.walk(reader.function))
    return any(each and each.kind == "key" and each.name in keys for each in reads)

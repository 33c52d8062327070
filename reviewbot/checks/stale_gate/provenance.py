"""Whether a gate read what a removed producer set, or could get it from somewhere else."""

import ast
import re
import sys

from reviewbot.checks.stale_gate.branches import Gate, only_complains
from reviewbot.checks.stale_gate.lines import mentions
from reviewbot.checks.stale_gate.producers import Producer
from reviewbot.checks.stale_gate.reads import access_path, words_of
from reviewbot.lang.python.following import (
    Source,
    find_class,
    lineage,
    locate,
    parameter,
    sole_assignment,
)
from reviewbot.lang.python.module import dotted_name, read_module
from reviewbot.prose import code
from reviewbot.repo.blame import blame, history_is_cut
from reviewbot.rule import Context

# Set by the system, CI, launchers and accelerator libraries, or plainly a user's knob.
_OUTSIDE_VARIABLE = re.compile(
    r"(CI|HOME|USER|PATH|TERM|LANG|TMPDIR|HOSTNAME|RANK|WORLD_SIZE|NNODES)$|PYTHON"
    r"|(LOCAL|GROUP|NODE|MASTER|SLURM|OMPI|PMIX?|PBS|LSB|KUBERNETES|GITHUB|GITLAB|CI|LD|LC|XDG|OMP"
    r"|MKL|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|NVTE|ROCM|ROCR|HIP|XLA|JAX|TF|TORCH\w*|PYTORCH|TRITON|RAY"
    r"|VLLM|SGLANG|HF|TRANSFORMERS|TOKENIZERS|WANDB|AWS|UV|PIP)_"
    r"|(.*_)?(DEBUG|VERBOSE|LOG|LOGLEVEL|TRACE|PROFILE|TOKEN|KEY|PROXY|DIR|HOME|PATH|URL)(_|$)"
)
_PARSED_ARGUMENTS = {"args", "arguments", "opt", "opts", "options", "flags", "namespace", "ns"}
# What an earlier version saved, or another program sent, outlives the code that wrote it.
_STORED = {"checkpoint", "ckpt", "state", "saved", "loaded", "response", "request", "resp", "hf"}


def may_come_from_outside(context: Context, source: Source, gate: Gate) -> bool:
    read, module = gate.read, source.module
    if read.fallback is not None and only_complains(gate.branch):
        return True  # it is there to turn away those who still set the name
    if read.kind == "environment variable":
        # A comment or message that names the variable tells users about it.
        explained = sum(mentions(line, read.name) for line in module.lines) > sum(
            node.value == read.name for node in module.nodes(ast.Constant)
        ) and not (gate.alias and mentions(module.segment(gate.term), read.name))
        return explained or _OUTSIDE_VARIABLE.match(read.name) is not None
    if words_of(*access_path(module, read.receiver)) & _STORED:
        return True
    return _classes(context, source, read.receiver) is None


def _classes(context: Context, source: Source, receiver: ast.expr) -> list[str] | None:
    """The repository's classes that the receiver is known to be; None if it is a dependency's."""
    module = source.module
    written: list[ast.AST] = [receiver]
    if isinstance(receiver, ast.Name):
        if receiver.id == "self" and (owner := module.enclosing_class(receiver)):
            return lineage(context.head, source, owner)
        if argument := parameter(module.enclosing_function(receiver), receiver.id):
            written = list(ast.walk(argument.annotation)) if argument.annotation else []
        elif (statement := sole_assignment(module, receiver)) and statement.value:
            written = [statement.value]
    classes: list[str] = []
    for node in written:
        node = node.func if isinstance(node, ast.Call) else node
        dotted = (dotted_name(node) if isinstance(node, ast.expr) else None) or ""
        if own := find_class(context.head, source, dotted):
            if (names := lineage(context.head, *own)) is None:
                return None
            classes += names
        elif origin := module.imported.get(dotted.partition(".")[0]):
            top = origin.partition(".")[0]
            is_neutral = top in sys.stdlib_module_names and top not in ("json", "pickle", "tomllib")
            if not is_neutral and not locate(context.head, source, dotted):
                return None
    return classes


def was_fed_by(
    context: Context, source: Source, gate: Gate, producer: Producer, old: tuple[str, int]
) -> bool:
    """Whether this producer is what the gate read, and not merely something of the same name."""
    read, module = gate.read, source.module
    holder = "".join(access_path(module, read.receiver)[-1:])
    function = module.enclosing_function(read.node)
    keywords = function.args.kwarg if function else None
    if function and keywords and keywords.arg == holder:
        return producer.kind == "keyword" and producer.holder == function.name
    if producer.kind == "keyword":
        return False
    if producer.kind == "flag":
        if any(file.new and file.new.is_gitlink for file in context.change.files):
            return False  # the new pin of a submodule may declare the flag
        if words_of(holder) & _PARSED_ARGUMENTS:
            return True
    elif producer.kind == "field":
        if not _is_self_contained(context, producer):
            return False
        if classes := _classes(context, source, read.receiver):
            return producer.holder in classes
    elif producer.kind == "entry" and holder and holder == producer.holder:
        return True
    elif producer.kind == "assignment" and read.fallback is None:
        return False  # the object's own class probably defines it
    # Nothing in the code ties the two together, so history must.
    is_setting = producer.kind == "key" and words_of(holder) & {"cfg", "config", "settings"}
    if "_" not in read.name.strip("_") and not is_setting:
        return False
    repository, base = context.change.repository, context.base.tree
    first, second = (
        blame(repository, base, path, [line])[line]
        for path, line in ((producer.path, producer.line), old)
    )
    if first.is_boundary and second.is_boundary:
        question = f"whether its gate on {code(read.name)} came with the line that this PR deletes"
        context.skip_unreadable(history_is_cut(source.path, question))
        return False
    return first.sha == second.sha


def _is_self_contained(context: Context, field: Producer) -> bool:
    """Whether the field's class could not, and cannot now, inherit it from a dependency."""
    sides = ((context.base, field.path), (context.head, context.change.head_path(field.path)))
    for snapshot, path in sides:
        if path:
            source = Source(path, read_module(snapshot, path))
            owners = [n for n in source.module.nodes(ast.ClassDef) if n.name == field.holder]
            if any(lineage(snapshot, source, owner) is None for owner in owners):
                return False
    return True

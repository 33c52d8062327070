"""Calls that only give back a new value, and leave what they are given as it was."""

import ast
import re
from collections.abc import Iterator

from reviewbot.checks.lost_value.loss import File, Loss
from reviewbot.lang.python.bindings import Binding, bindings_of, origin
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.module import Module, called_name, dotted_name, last_name
from reviewbot.lang.python.sources import count_functions
from reviewbot.model import Action
from reviewbot.prose import code

# A module or a batch has these too, and there they work in place.
_OF_MANY = re.compile(
    r"to|cuda|cpu|half|float|double|bfloat16|type|detach|clone|pin_memory|flatten|expand|view"
    r"|add|sub|mul|div|pow|neg|abs|round|scatter|repeat|roll|flip|t"
)
_OF_TENSORS = re.compile(
    r"contiguous|(un)?squeeze|reshape|permute|transpose|(view|expand|type)_as|astype|long"
    r"|masked_(fill|scatter)|index_(add|copy|fill|put|select)|scatter_add|clamp(_min|_max)?"
    r"|nan_to_num|repeat_interleave"
)
_OF_VALUES = re.compile(
    r"[lr]?strip|lower|upper|remove(pre|suf)fix|_replace|model_copy|with_(suffix|name)"
)
_OF_DATASETS = re.compile(r"map|filter|select|(remove|select|rename)_columns?|(add|cast)_column")
_FUNCTIONS = re.compile(
    rf"(torch|numpy)\.({_OF_TENSORS.pattern}|cat|concatenate|stack|where|clip|append)"
    r"|torch\.nn\.functional\.(pad|normalize|(log_)?softmax)|dataclasses\.replace|sorted"
    r"|os\.path\.(join|abspath|expanduser)|re\.sub"
)
_ON_PURPOSE = re.compile(r"(?i)#.*\b(sync|wait|block|warm|force|trigger)")
_TENSOR_TYPE = re.compile(r"(Optional\[)?(\w+\.)*(\w*Tensor|Parameter|ndarray)\]?( \| None)?")
_MAKES_TENSORS = re.compile(
    r"torch\.((zeros|ones|empty|full|rand|randn)(_like)?|(as_)?tensor|arange|randint|from_numpy|cat)"
)


def discarded_result(file: File, call: ast.Call) -> Iterator[Loss]:
    statement = file.module.parent(call)
    if not (isinstance(statement, ast.Expr) and is_out_of_place(file, call)):
        return
    if isinstance(call.func, ast.Attribute) and _is_made(file.module, call.func.value):
        return  # such as `torch.randn(1).cuda()`, which wakes the allocator
    holder = file.module.parent(statement)
    if isinstance(holder, ast.Try) and holder.handlers and statement in holder.body:
        return  # it is run to see whether it raises
    if _ON_PURPOSE.search("\n".join(file.module.lines[max(call.lineno - 2, 0) : call.lineno])):
        return
    shown = code(file.module.segment(call), 80)
    yield Loss(
        "discarded",
        file.module.qualified_name(call),
        called_name(call),
        line=call.lineno,
        summary=f"The result of {shown} is thrown away, so the line has no effect.",
        evidence=[file.step(f"{code(called_name(call))} does not work in place.", call)],
        fix=Action(text="Assign the result, or remove the line."),
    )


def is_out_of_place(file: File, call: ast.Call) -> bool:
    module, name = file.module, called_name(call)
    if any(each.arg in ("out", "inplace", None) for each in call.keywords):
        return False
    if imported := origin(module, call.func):
        return bool(_FUNCTIONS.fullmatch(imported))
    if not isinstance(call.func, ast.Attribute):
        return False
    subject = call.func.value
    if (_OF_MANY.fullmatch(name) or _OF_TENSORS.fullmatch(name)) and _is_tensor(module, subject):
        return True
    is_known = (
        _OF_TENSORS.fullmatch(name)
        or _OF_VALUES.fullmatch(name)
        or (name == "replace" and len(call.args) > 1)  # with one, it moves a file
        or (_OF_DATASETS.fullmatch(name) and re.search(r"dataset$|(^|_)ds$", last_name(subject)))
    )
    if not is_known or dotted_name(subject) == "self":
        return False
    # The object may be the repository's own, with a method of that name which works in place.
    return not count_functions(file.resolver.tree.snapshot, name)


def _is_tensor(module: Module, node: ast.expr, *, follow: bool = True) -> bool:
    match node:
        case ast.Attribute(attr="grad" | "main_grad" | "weight" | "bias"):
            return True
        case ast.Attribute(inner, "data" | "T") | ast.Subscript(inner) | ast.BinOp(inner):
            return _is_tensor(module, inner, follow=follow)
        case ast.Call(callee):
            if _is_made(module, node):
                return True
            return isinstance(callee, ast.Attribute) and (
                bool(_OF_MANY.fullmatch(callee.attr) or _OF_TENSORS.fullmatch(callee.attr))
                and _is_tensor(module, callee.value, follow=follow)
            )
        case ast.Name(name) if follow:
            bindings = bindings_of(module, node, name)
            return _is_tested(module, node) or any(_binds_tensor(module, b) for b in bindings)
    return False


def _is_made(module: Module, node: ast.expr) -> bool:
    maker = origin(module, node.func) if isinstance(node, ast.Call) else None
    return bool(_MAKES_TENSORS.fullmatch(maker or ""))


def _is_tested(module: Module, node: ast.Name) -> bool:
    asks = rf"isinstance\({node.id}, {_TENSOR_TYPE.pattern}\)|torch\.is_tensor\({node.id}\)"
    return any(
        t.holds and re.fullmatch(asks, ast.unparse(t.node)) for t in tests_over(module, node)
    )


def _binds_tensor(module: Module, binding: Binding) -> bool:
    if annotation := binding.annotation:
        return bool(_TENSOR_TYPE.fullmatch(ast.unparse(annotation)))
    if isinstance(loop := binding.statement, ast.For):
        return bool(re.fullmatch(r"(named_)?(parameters|buffers)", called_name(loop.iter)))
    return binding.value is not None and _is_tensor(module, binding.value, follow=False)

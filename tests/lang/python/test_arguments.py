import argparse
import ast

import pytest

from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.module import Module


def declared(call):
    source = f"group.add_argument({call})"
    (argument,) = arguments(Module(source, ast.parse(source)))
    return argument


@pytest.mark.parametrize(
    "flags", [("--top-k",), ("-k", "--top-k", "--k"), ("-k",), ("-top-k",), ("in-file",)]
)
def test_dest_is_the_one_that_argparse_chooses(flags):
    argument = declared(", ".join(map(repr, flags)))
    assert argument.dest == argparse.ArgumentParser().add_argument(*flags).dest
    assert (argument.flags, argument.receiver.id) == (flags, "group")


@pytest.mark.parametrize(
    ("call", "dest"),
    [("'--no-x', dest='x'", "x"), ("'--x', dest=name", None), ("*flags", None), ("'-x', f", None)],
)
def test_explicit_and_computed_dest(call, dest):
    assert declared(call).dest == dest

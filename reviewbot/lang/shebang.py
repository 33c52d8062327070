"""The language that a script's first line asks for."""

import re
from typing import Literal

_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/)?(?:env[ \t]+(?:(?:-|\w+=)\S*[ \t]+)*(?:\S*/)?)?(\S*)(.*)")


def interpreter(data: bytes) -> Literal["Python", "Python 2", "shell", "other"] | None:
    """None where there is no `#!` line."""
    if not (shebang := _SHEBANG.match(data[:256])):
        return None
    program, arguments = shebang[1], shebang[2].split()
    if program.startswith(b"python2"):
        return "Python 2"
    if re.fullmatch(rb"python[\d.]*", program) or (program == b"uv" and b"run" in arguments):
        return "Python"
    return "shell" if program in (b"sh", b"bash", b"dash", b"ash") else "other"

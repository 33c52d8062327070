"""Put prompts together. Their wording is in the files of `prompts/`."""

import hashlib
from collections.abc import Sequence
from importlib.resources import files

from reviewbot.lang.credentials import masked


def prompt(name: str) -> str:
    return (files("reviewbot.ai") / "prompts" / f"{name}.md").read_text("utf-8").strip()


def system_prompt(names: Sequence[str], *more: str) -> str:
    texts = map(prompt, (*names, "untrusted"))
    return "\n\n".join(text.strip() for text in (*texts, *more) if text)


def sendable(text: str) -> str:
    """With no credential, and no byte of a file name that JSON cannot carry."""
    return masked(text).encode(errors="backslashreplace").decode()


def quoted(label: str, text: str) -> str:
    """Text cannot close a tag that is named after its own digest."""
    text = sendable(text)
    tag = f"{label}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"

"""Offer the Claude pass."""

import os
import sys

import click

from reviewbot.ai import providers
from reviewbot.ai.providers import ANTHROPIC
from reviewbot.errors import ReviewError

_SWITCH = "REVIEWBOT_AI"
_OFFER = (
    "The Claude pass has a model look for the faults that rules cannot find. It sends the code "
    "under review to Anthropic, or to the provider that your environment names, and you pay for "
    "the tokens."
)


def model_settings(is_wanted: bool | None) -> dict[str, str]:
    """What to store for the pass. With None, a user at a terminal is asked."""
    can_ask = sys.stdin is not None and sys.stdin.isatty()
    if is_wanted is None and can_ask:
        is_wanted = click.confirm(f"{_OFFER}\nSwitch it on?", default=False, err=True)
    if not is_wanted:
        return {}
    settings = {_SWITCH: "true", **providers.route()}
    if providers.chosen() is not ANTHROPIC:  # a cloud's credentials expire, so none is stored
        return settings
    keys = {name: key for name in ANTHROPIC.keys if (key := os.environ.get(name, "").strip())}
    if not keys and can_ask:
        typed = click.prompt("Anthropic's key", hide_input=True, err=True)
        keys = {"ANTHROPIC_API_KEY": typed.strip()}
    if not any(keys.values()):
        raise ReviewError("the Claude pass needs a key: set ANTHROPIC_API_KEY, or pass --no-ai")
    return settings | keys


def state_of_the_pass(settings: dict[str, str], file: str) -> str:
    if not settings:
        return (
            f"The Claude pass is off, since it sends code out. To have it, add {_SWITCH}=true and "
            f"ANTHROPIC_API_KEY to {file}."
        )
    provider = providers.chosen()
    receiver = f"the gateway at {provider.url}" if provider.url in settings else provider.name
    login = f"Its key is in {file}."
    if provider is not ANTHROPIC:
        login = "Give `reviewbot serve` credentials for it."
    return f"The Claude pass is on, and sends the code under review to {receiver}. {login}"

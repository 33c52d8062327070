"""The server's settings: the environment, over what `reviewbot app setup` stored."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from dotenv import dotenv_values
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from reviewbot.ai.providers import model_variables
from reviewbot.errors import ReviewError

CREDENTIALS_FILE = "app.env"
_Seconds = Annotated[float, Field(gt=0, le=86_400)]
_Count = Annotated[int, Field(ge=1, le=1000)]
_NAMES = r"[\w.-]+/[\w.-]+(?:,[\w.-]+/[\w.-]+)*"
_SOURCE = re.compile(rf"({_NAMES})=(.+)", re.ASCII)


def data_dir() -> Path:
    if chosen := os.environ.get("REVIEWBOT_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "reviewbot")


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REVIEWBOT_", env_ignore_empty=True, extra="ignore", frozen=True
    )

    app_id: Annotated[int, Field(gt=0)]
    private_key_file: Path
    webhook_secret: SecretStr
    github_url: str = "https://api.github.com"
    database_url: SecretStr | None = None
    reviews: _Count = 4  # at one time, in each process
    review_seconds: _Seconds = 900
    ai: bool = False
    # What an author without write permission may use in a day, over all repositories.
    author_reviews: Annotated[int, Field(ge=0)] = 200
    author_seconds: Annotated[float, Field(ge=0)] = 7200
    author_tokens: Annotated[int, Field(ge=0, lt=2**63)] = 10_000_000
    gpu_jobs: _Count = 2  # at one time, over all processes
    runner: Literal["actions", "local"] = "actions"
    clones_gb: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 20
    fetch_submodules: bool = True
    submodule_sources: str = ""  # OWNER/NAME=CLONE, separated as in PATH
    private_submodules: str = ""  # OWNER/NAME=OWNER/SUBMODULE, likewise
    not_ci: re.Pattern[str] | None = None  # names of checks, on top of the usual bots
    worker_timeout: _Seconds = 90  # the silence after which a worker's jobs go to another
    retry_seconds: _Seconds = 5  # the first pause; it doubles
    poll_seconds: _Seconds = 0.5

    @field_validator("submodule_sources")
    @classmethod
    def _name_their_repositories(cls, text: str) -> str:
        for entry in filter(None, text.split(os.pathsep)):
            if not _SOURCE.fullmatch(entry):
                raise ValueError(
                    f"must say which repositories may have {entry} quoted to them. "
                    f"Write OWNER/NAME={entry}, with commas between several repositories."
                )
        return text

    @field_validator("private_submodules")
    @classmethod
    def _are_pairs(cls, text: str, others: ValidationInfo) -> str:
        for entry in filter(None, text.split(os.pathsep)):
            if not re.fullmatch(f"{_NAMES}={_NAMES}", entry, re.ASCII):
                raise ValueError(
                    f"must say which repository may read which, and has {entry}. "
                    "Write OWNER/NAME=OWNER/SUBMODULE, with commas between several on either side."
                )
        if text and not others.data.get("fetch_submodules", True):
            raise ValueError("has no effect while REVIEWBOT_FETCH_SUBMODULES is false")
        return text

    def sources_for(self, repository: str) -> list[Path]:
        """A pull request can pin any commit, and so have whatever these hold quoted."""
        return [Path(each).absolute() for each in _given_to(repository, self.submodule_sources)]

    def private_submodules_of(self, repository: str) -> list[str]:
        lists = _given_to(repository, self.private_submodules)
        return sorted({name for each in lists for name in each.split(",")})


def _given_to(repository: str, setting: str) -> list[str]:
    entries = filter(None, map(_SOURCE.fullmatch, setting.split(os.pathsep)))
    return [entry[2] for entry in entries if repository.lower() in entry[1].lower().split(",")]


def export_model_variables() -> None:
    """Those that are stored, since the provider is read from the environment."""
    stored = dotenv_values(data_dir() / CREDENTIALS_FILE)
    given = {name: value for each in (stored, os.environ) for name, value in each.items() if value}
    os.environ.update(model_variables(given))


def load_settings() -> ServerSettings:
    try:
        return ServerSettings(_env_file=data_dir() / CREDENTIALS_FILE)
    except ValidationError as invalid:  # its own text would quote the secrets
        problems = [
            f"REVIEWBOT_{str(error['loc'][0]).upper()} "
            + (
                "is not set"
                if error["type"] == "missing"
                else error["msg"].removeprefix("Input ").removeprefix("Value error, ")
            )
            for error in invalid.errors()
        ]
        if any(problem.endswith("is not set") for problem in problems):
            problems.append("`reviewbot app setup` registers an App and stores its credentials.")
        raise ReviewError("\n".join(problems)) from None

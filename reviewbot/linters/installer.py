"""Have the user's pip or uv put a package into a folder, from the index that they have set."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from reviewbot.prose import code

_SECONDS = 120
_SILENCE_SECONDS = 10
_UV_INDEX = re.compile(r"UV_(?:\w*INDEX(?:_URL)?|FIND_LINKS|CONFIG_FILE)")
# These are about the user's project. Each could add a package, forbid ours or move it.
_FOR_A_PROJECT = re.compile(
    r"PYTHON\w+|(?:PIP|UV)_(?:\w*CONSTRAINT|OVERRIDE|REQUIREMENT|EDITABLE|PREFIX|ROOT|\w*BINARY)"
)
_UNREACHABLE = re.compile(
    r"Connection re(?:fused|set)|timed out|(?:No route to|Network is unreach)\w* ?\w*"
    r"|Name or service not known|failure in name resolution|nodename nor servname"
    r"|certificate verify failed|invalid peer certificate|Cannot connect to proxy"
    r"|\b(?!404)[45]\d\d (?:Client Error|Server Error|Unauthorized|Forbidden)"
)
_NO_WHEEL = re.compile(r"No matching distribution|No solution found")


class NotInstalled(Exception):
    """The cause may be posted in public, so it never holds the index's address."""


class NoIndex(NotInstalled):
    """Any other package would fail as well."""


def install(requirement: str, target: Path, tree: Path | None) -> None:
    """Wheels only, so that no build script runs. Nothing in `tree` has a say."""
    environment = _environment(tree)
    log = target.with_name("log")
    log.touch()
    command = [*_installer(environment, log), "--only-binary=:all:", f"--target={target}"]
    try:
        done = subprocess.run(
            [*command, "--quiet", requirement],
            cwd="/",  # uv reads the settings of every folder above
            env=environment | {"TMPDIR": str(target.parent)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise NoIndex(f"the download took more than {_SECONDS} s") from None
    if not done.returncode:
        return
    if found := _UNREACHABLE.search(done.stderr + log.read_text("utf-8", "replace")):
        raise NoIndex(f"the package index cannot be reached ({found[0].lower()})")
    if _NO_WHEEL.search(done.stderr):
        raise NotInstalled("the package index has no wheel of it for this machine")
    said = re.sub(r"\S+://\S+|host='.*?'", "...", done.stderr.strip().rpartition("\n")[2])
    raise NotInstalled(f"the installer failed with {code(said or done.returncode)}")


def _environment(tree: Path | None) -> dict[str, str]:
    def is_users(value: str) -> bool:
        return not (tree and re.search(rf"(?<![\w.-]){re.escape(str(tree))}(?![\w.-])", value))

    own = {k: v for k, v in os.environ.items() if is_users(v) and not _FOR_A_PROJECT.fullmatch(k)}
    folders = (each for each in os.get_exec_path() if Path(each).is_absolute() and is_users(each))
    return own | {
        "PATH": os.pathsep.join(folders),
        "PIP_CONSTRAINT": os.devnull,  # or pip.conf's would count
        "PIP_REQUIRE_VIRTUALENV": "0",
        "UV_HTTP_RETRIES": "0",
        "UV_HTTP_TIMEOUT": str(_SILENCE_SECONDS),
    }


def _installer(environment: dict[str, str], log: Path) -> list[str]:
    uv, other_pip = (shutil.which(name, path=environment["PATH"]) for name in ("uv", "pip3"))
    has_pip = (spec := find_spec("pip")) and spec.submodule_search_locations
    if uv and (_uv_has_an_index(environment) or not (has_pip or other_pip)):
        # A copy, since links would share any damage with uv's own cache.
        return [uv, "pip", "install", f"--python={sys.executable}", "--link-mode=copy"]
    options = ["install", "--no-input", "--no-user", "--no-compile", "--disable-pip-version-check"]
    # Only its log tells an index that is down from one that lacks the package.
    options += ["--retries=0", f"--timeout={_SILENCE_SECONDS}", f"--log={log}"]
    if has_pip:
        return [sys.executable, "-I", "-m", "pip", *options]
    if other_pip:
        return [other_pip, *options, "--python-version={}.{}".format(*sys.version_info)]
    raise NoIndex("neither pip nor uv is installed")


def _uv_has_an_index(environment: dict[str, str]) -> bool:
    has_file = _uv_file(_settings_home(environment)) or _uv_file(Path("/etc"))
    return any(map(_UV_INDEX.fullmatch, environment)) or bool(
        has_file and "PIP_INDEX_URL" not in environment
    )


def index_variables() -> dict[str, str]:
    """What leads a process with another home to this user's index."""
    home = _settings_home(os.environ)
    pips = (
        each for each in (home / "pip/pip.conf", Path.home() / ".pip/pip.conf") if each.exists()
    )
    files = {"PIP_CONFIG_FILE": next(pips, None), "UV_CONFIG_FILE": _uv_file(home)}
    own = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_"))}
    return {name: str(file) for name, file in files.items() if file} | own


def _settings_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _uv_file(folder: Path) -> Path | None:
    file = folder / "uv/uv.toml"
    return file if file.is_file() and b"index" in file.read_bytes() else None

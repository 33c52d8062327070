"""`reviewbot app`"""

import click

from reviewbot.errors import missing_extra
from reviewbot.render.escape import printable


@click.group()
def app() -> None:
    """Manage the GitHub App."""


@app.command()
@click.option(
    "--webhook-url",
    metavar="URL",
    required=True,
    help="Where GitHub can reach `reviewbot serve`. With no path, /webhook is added.",
)
@click.option(
    "--org",
    metavar="LOGIN",
    help="The organisation that owns the repositories. The App is private, so only its owner can "
    "install it. By default, that is your own account.",
)
@click.option("--name", metavar="TEXT", help="Unique on GitHub. You can still change it there.")
@click.option(
    "--github-url",
    metavar="URL",
    envvar="REVIEWBOT_GITHUB_URL",
    default="https://github.com",
    show_envvar=True,
    help="The address of an Enterprise Server, or of its API.",
)
@click.option(
    "--no-actions",
    is_flag=True,
    help="Leave out `actions: write`. `/ok to test` then cannot start jobs on Actions runners.",
)
@click.option(
    "--ai/--no-ai",
    default=None,
    help="Switch on the Claude pass, which sends code out, and store ANTHROPIC_API_KEY for it. "
    "By default a terminal is asked, and elsewhere it stays off.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    default=0,
    help="Of the set-up page on 127.0.0.1, for an SSH tunnel. By default, any that is free.",
)
def setup(
    webhook_url: str,
    org: str | None,
    name: str | None,
    github_url: str,
    no_actions: bool,
    ai: bool | None,
    no_browser: bool,
    port: int,
) -> None:
    """Register a private GitHub App, and store its credentials for `reviewbot serve`.

    They go into REVIEWBOT_DATA_DIR (by default ~/.local/state/reviewbot), which is made private.
    Credentials that are already there are never overwritten.
    """
    try:
        from reviewbot.app.setup import register
        from reviewbot.app.setup.manifest import Registration
    except ImportError as error:
        raise missing_extra("app", error) from None

    registration = Registration.of(github_url, webhook_url, org, name, actions=not no_actions)
    _echo(
        register(
            registration,
            ai=ai,
            port=port,
            open_browser=not no_browser,
            tell=lambda text: _echo(text, err=True),
        )
    )


def _echo(text: str, *, err: bool = False) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)

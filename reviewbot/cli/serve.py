"""`reviewbot serve`"""

from typing import Literal

import click

from reviewbot.errors import missing_extra


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--role",
    type=click.Choice(["all", "web", "worker"]),
    default="all",
    show_default=True,
    help="Take webhooks and do the work, or only one of the two.",
)
def serve(host: str, port: int, role: Literal["all", "web", "worker"]) -> None:
    """Run the GitHub App, with the credentials that `reviewbot app setup` stored."""
    try:
        from reviewbot.app import server
    except ImportError as error:
        raise missing_extra("app", error) from None
    server.serve(host, port, role)

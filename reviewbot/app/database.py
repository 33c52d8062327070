"""Our tables, beside those of DBOS. A change to them needs a new version and a migration."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from reviewbot.errors import ReviewError

VERSION = 3
DATABASE_AWAY = (sa.exc.OperationalError, sa.exc.TimeoutError)
_CREATION_LOCK = 0x72657669  # any number that other users of the database are unlikely to pick
_metadata = sa.MetaData()


def _table_of_pulls(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return sa.Table(
        f"reviewbot_{name}",
        _metadata,
        sa.Column("repository", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        *columns,
    )


versions = sa.Table("reviewbot_version", _metadata, sa.Column("version", sa.Integer))
workers = sa.Table(
    "reviewbot_workers",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beats", sa.BigInteger, nullable=False, default=0),
    sa.Column("lost_at", sa.Double),
)
heads = _table_of_pulls(
    "heads",
    sa.Column("sha", sa.Text, primary_key=True, index=True),
    sa.Column("seen_at", sa.Double, nullable=False),  # by GitHub's clock
    sa.Column("has_open_check", sa.Boolean, nullable=False, default=False),
)
reviews = _table_of_pulls(
    "reviews",
    sa.Column("inputs", sa.Text),  # a digest
    sa.Column("report", sa.Text),
    sa.Column("posted", sa.Text),  # a digest of what was last published in full
    sa.Column("was_asked", sa.Boolean, nullable=False, default=False),
    sa.Column("at", sa.Double, nullable=False),
)
groups = _table_of_pulls(
    "groups",
    sa.Column("head", sa.Text, primary_key=True, index=True),
    sa.Column("base", sa.Text, nullable=False),
    sa.Column("ref", sa.Text, nullable=False),
    sa.Column("report", sa.Text),
    sa.Column("at", sa.Double, nullable=False),
)
dismissals = _table_of_pulls(
    "dismissals",
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("head", sa.Text, nullable=False),
)
approvals = _table_of_pulls(
    "approvals",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("result", sa.Text),  # a report where it is done, else the reason why it ended
    sa.Column("shown", sa.Text),  # a digest of what its check run says
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("salvage", sa.Text),  # where it was cancelled, the report of what had run by then
)
watches = _table_of_pulls(  # the open ones
    "watches",
    sa.Column("base_ref", sa.Text, nullable=False),
    sa.Column("tip", sa.Text),  # of the base, up to which its moves have been judged
    sa.Column("footprint", sa.Text),  # what its review rests on
    sa.Column("due_since", sa.Double),  # where a move calls for another review
)
lineages = _table_of_pulls("lineages", sa.Column("lineage", sa.Text, nullable=False))
spending = sa.Table(
    "reviewbot_spending",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("author", sa.Text, nullable=False, index=True),
    sa.Column("reviews", sa.Integer, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)


def database_url(setting: str | None, data_dir: Path) -> sa.URL:
    if setting is None:
        return sa.URL.create("sqlite", database=str(data_dir / "reviewbot.sqlite"))
    try:
        url = sa.make_url(setting)
    except (sa.exc.ArgumentError, ValueError):  # its text quotes the password
        raise ReviewError("REVIEWBOT_DATABASE_URL is not a URL") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise ReviewError("REVIEWBOT_DATABASE_URL must name a Postgres database or an SQLite file")
    return url


def connect(url: sa.URL) -> sa.Engine:
    """Creates the tables where there are none, and migrates older ones."""
    is_sqlite = url.get_backend_name() == "sqlite"
    waits = {"timeout": 30} if is_sqlite else {"connect_timeout": 10}
    engine = sa.create_engine(url, connect_args=waits, pool_pre_ping=True, hide_parameters=True)
    if is_sqlite:
        # Else each write holds the one lock, and so the webhooks, while the disk catches up. DBOS
        # does wait for the disk as it queues a job or ends a step, which covers what came before.
        sa.event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA synchronous=NORMAL"))
    try:
        with engine.begin() as connection:
            if is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # readers block no webhook
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
            _prepare(connection)
    except sa.exc.DBAPIError as error:
        raise ReviewError(f"cannot open the database {url!r}: {error.orig}") from None
    # A worker that froze inside a transaction would keep its row locked, and with it whoever
    # came to declare it lost. No statement of ours depends on another.
    return engine.execution_options(isolation_level="AUTOCOMMIT")


def _prepare(connection: sa.Connection) -> None:
    versions.create(connection, checkfirst=True)
    if (found := connection.scalar(sa.select(versions.c.version))) is None:
        _metadata.create_all(connection)
        connection.execute(versions.insert().values(version=VERSION))
    elif found < VERSION:
        if found == 1:
            connection.exec_driver_sql(f"ALTER TABLE {approvals.name} ADD COLUMN salvage TEXT")
        _metadata.create_all(connection)  # those that it lacks
        connection.execute(versions.update().values(version=VERSION))
    elif found > VERSION:
        raise ReviewError(
            f"the database has format {found}, from a newer reviewbot; this one reads {VERSION}"
        )


def insert(engine: sa.Engine, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """One that has the `on_conflict_` methods."""
    return sqlite.insert(table) if engine.name == "sqlite" else postgresql.insert(table)

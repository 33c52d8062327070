"""What the other tests and the gate rely on."""

import psycopg


def test_each_postgres_database_starts_empty(postgres_server):
    for url in (postgres_server.fresh_url(), postgres_server.fresh_url()):
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE once (n int)")
            assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)

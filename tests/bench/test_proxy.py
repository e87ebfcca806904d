import stat
import time
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from fleetledger_server.bench.proxy import DelayingProxy, distant
from fleetledger_server.bench.rig import private_cluster


def assert_is_distant(url, seconds):
    """Only a lower bound, which a busy machine cannot break."""
    with psycopg.connect(url, autocommit=True) as connection:
        start = time.monotonic()
        assert connection.execute("select 7").fetchone() == (7,)
        assert time.monotonic() - start >= seconds
        text = "0123456789" * 300_000
        assert connection.execute("select %s::text", [text]).fetchone() == (text,)


def test_replies_arrive_late_and_whole_until_the_proxy_ends(cluster):
    with distant(cluster.url, 40) as url:
        assert_is_distant(url, 0.04)
    with pytest.raises(psycopg.OperationalError, match="refused"):
        psycopg.connect(url)


def test_the_servers_last_words_arrive_before_it_hangs_up(cluster):
    with (
        DelayingProxy(cluster.url, 20) as proxy,
        psycopg.connect(proxy.url, autocommit=True) as connection,
        pytest.raises(psycopg.errors.AdminShutdown),
    ):
        connection.execute("select pg_terminate_backend(pg_backend_pid())")


def test_a_socket_without_a_password_is_not_opened_to_other_users():
    with private_cluster() as private, distant(private, 40) as url:
        assert_is_distant(url, 0.04)
        assert not conninfo_to_dict(url).get("hostaddr")
        folder = Path(conninfo_to_dict(url)["host"])
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not folder.exists()

import re
import subprocess
import sys
from pathlib import Path

import psycopg

from tests.support.replica import environment

EXAMPLE = Path(__file__).parents[2] / "examples" / "adoption" / "rollout.py"


def test_a_nakama_style_wallet_moves_in_under_load(database_url, replica):
    done = subprocess.run(
        [sys.executable, EXAMPLE, replica.address],
        env=environment(database_url),
        capture_output=True,
        text=True,
        timeout=300,
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert re.search(r"^different .* GEMS +999 ", done.stdout, re.MULTILINE)
    assert re.search(r"^missing .* GEMS +77 ", done.stdout, re.MULTILINE)
    assert "1 missing, 0 extra, 1 different" in done.stderr
    assert "The two ledgers agree." in done.stdout
    assert re.search(r"Compared 2\d old balances.* 0 missing, 0 extra, 0 different", done.stderr)
    assert "has taken 30 gems" in done.stdout
    with psycopg.connect(database_url) as connection:
        [(linked, sound)] = connection.execute(
            """select count(*), count(t.id) from wallet_ledger w
               left join fleetledger.transactions t
                 on t.id = (metadata #>> '{receipt,transaction_id}')::bigint
                and encode(t.hash, 'hex') = metadata #>> '{receipt,hash}'
               where metadata ? 'receipt'"""
        )
    assert linked == sound > 100

"""`fleetledger token code` and `token exchange`."""

from tests.support.api import Api


def test_a_code_is_exchanged_once_for_a_token_of_its_scope(run, studio):
    code = run("token", "code", "arena", "--id", "m").stdout.strip()
    first, again = (run("token", "exchange", code, "--nonce", "n" * 32).stdout for _ in range(2))
    assert first == again
    Api(studio.channel, first.strip()).Settle(scope="arena")
    assert "another server" in run("token", "exchange", code, "--nonce", "x" * 32, expect=1).output
    assert "already has" in run("token", "code", "arena", "--id", "m", expect=1).output

"""The chart keeps the console closed until it is asked for, and away from game servers."""

import pytest

from tests.deploy.chart import render

PEER = {"podSelector": {"matchLabels": {"app": "ingress"}}}


def exposure(values):
    """The console's address, the Services that have its port, and the policy's rules for it."""
    by_kind = {}
    for item in render(values):
        by_kind.setdefault(item["kind"], []).append(item)
    (server,) = by_kind["Deployment"][0]["spec"]["template"]["spec"]["containers"]
    env = {each["name"]: each.get("value") for each in server["env"]}
    services = [
        (item["spec"].get("type"), names)
        for item in by_kind["Service"]
        if "console" in (names := [port["name"] for port in item["spec"]["ports"]])
    ]
    (policy,) = by_kind["NetworkPolicy"]
    rules = [rule for rule in policy["spec"]["ingress"] if {"port": "console"} in rule["ports"]]
    return env["FLEETLEDGER_CONSOLE_LISTEN"], services, rules


def test_it_is_off_by_default():
    assert exposure({}) == ("off", [], [])


@pytest.mark.parametrize("peers", [[], [PEER]])
def test_it_has_a_service_of_its_own_and_admits_only_those_named(peers):
    values = {
        "console": {"enabled": True, "clients": peers},
        "service": {"type": "LoadBalancer"},
        "networkPolicy": {"openMetrics": True},
    }
    rules = [{"ports": [{"port": "console"}], "from": peers}] if peers else []
    assert exposure(values) == ("0.0.0.0:8484", [("ClusterIP", ["console"])], rules)

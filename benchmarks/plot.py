"""Draws the four fleet rates as multiples of B.

    fleetledger bench fleet --repeat 3 --json > figures.json
    python benchmarks/plot.py figures.json docs/performance.svg --peers benchmarks/peers.json

The optional peers are a list of {"name": ..., "method": "BatchRecord", "times_b": ...}.
"""

import argparse
import json
from html import escape
from pathlib import Path
from typing import Any

WIDTH, BAR_LEFT, LONGEST_BAR, ROW = 760, 330, 340, 22
OURS, THEIRS = "#1f6feb", "#9aa4af"


def groups_of(report: Any, peers: Any) -> dict[str, list[tuple[str, float, str]]]:
    """For each way to send sales, its bars: a label, a multiple of B and a colour."""
    groups = {}
    for figure in report["figures"]:
        title = figure["name"]
        if figure["suite"] == "fleet" and figure["times_b"] and "until confirmed" not in title:
            others = [peer for peer in peers if peer["method"] == title.partition(",")[0]]
            groups[title] = [("fleetledger", figure["times_b"], OURS)]
            groups[title] += [(peer["name"], peer["times_b"], THEIRS) for peer in others]
    return groups


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(groups: dict[str, list[tuple[str, float, str]]], setup: Any) -> str:
    longest = max(value for bars in groups.values() for _, value, _ in bars)
    heading = "Sales a second, as multiples of B (pgbench TPC-B on the same PostgreSQL)"
    machine = f"B = {setup['B']:,} a second; {setup['cores']} cores; PostgreSQL {setup['postgres']}"
    parts, y = [text(16, 26, heading, 'font-size="16"'), text(16, 46, machine)], 46
    for title, bars in groups.items():
        y += ROW + 12
        parts.append(text(16, y, title, 'font-weight="bold"'))
        for label, value, colour in bars:
            y += ROW
            length = LONGEST_BAR * value / longest
            parts += [
                text(BAR_LEFT - 8, y, label, 'text-anchor="end"'),
                f'<rect x="{BAR_LEFT}" y="{y - 13}" width="{length:.1f}" height="16" '
                f'fill="{colour}"/>',
                text(BAR_LEFT + length + 6, y, f"{value:.2f}"),
            ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + ROW}" '
        'font-family="sans-serif" font-size="13">'
    )
    # A background of its own keeps it readable on a dark page.
    return "\n".join(
        [opening, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figures", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    try:
        report = json.loads(options.figures.read_bytes())
        groups = groups_of(report, json.loads(options.peers.read_bytes()) if options.peers else [])
        if not groups:
            parser.error("the figures need the fleet suite and B")
        options.output.write_text(draw(groups, report["setup"]), encoding="utf-8")
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot draw these figures: {error!r}")


if __name__ == "__main__":
    main()

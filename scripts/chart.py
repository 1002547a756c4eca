"""Draws the speed chart: splox-node bench --json | scripts/chart.py > docs/reference/speed.svg"""

import json
import math
import sys
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

# The benchmark rows to draw. Each has an id, a label, and the CSS class that colours it.
GROUPS = {
    "Start a sandbox and run true": [
        ("floor", "No sandbox: posix_spawn", "floor"),
        ("pooled", "splox-node, pooled", "ours"),
        ("spare", "splox-node, disk + Python tool", "ours"),
        ("cold", "splox-node, built on demand", "ours"),
        ("bubblewrap", "bubblewrap", "peer"),
        ("runc-run", "runc", "peer"),
        ("runsc-run", "gVisor", "peer"),
    ],
    "Run a command in a live sandbox": [
        ("spawn", "No sandbox: bash -c true", "floor"),
        ("compute-exec", "splox-node, compute_exec", "ours"),
        ("cli-live", "splox-node exec, whole CLI", "ours"),
        ("runc-exec", "runc exec", "peer"),
        ("runsc-exec", "gVisor exec", "peer"),
    ],
}
WIDTH, LEFT, RIGHT, ROW = 720, 230, 650, 24
STYLE = """
text { font: 13px sans-serif; fill: #1f2328 } .title { font-weight: bold } .note { fill: #59636e }
.back { fill: #fff } line { stroke: #d1d9e0 }
.ours { fill: #0969da } .peer { fill: #818b98 } .floor { fill: #1a7f37 }
"""


def medians(report: dict[str, Any]) -> dict[str, float]:
    rows = {row["id"]: row["after_quiet"] for row in report["times"]}
    wanted = [row for group in GROUPS.values() for row, _, _ in group]
    if missing := [row for row in wanted if not rows.get(row)]:
        sys.exit(f"The benchmark did not measure {', '.join(missing)}. Are all peers installed?")
    return {row: rows[row]["p50_ms"] for row in wanted}


def add(parent: Element, tag: str, kind: str = "", text: str = "", **place: float) -> Element:
    element = SubElement(parent, tag, {key: f"{value:.0f}" for key, value in place.items()})
    element.text = text
    if kind:
        element.set("class", kind)
    return element


def draw(report: dict[str, Any]) -> Element:
    times = medians(report)
    low = math.log10(min(times.values()) / 1.25)
    high = math.log10(max(times.values()))

    def x_of(milliseconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(milliseconds) - low) / (high - low)

    bottom = ROW * (len(times) + 1.5 * len(GROUPS)) + 8
    height = bottom + 2 * ROW + 4
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height:.0f}")
    add(svg, "style", text=STYLE)
    add(svg, "rect", "back", width=WIDTH, height=height, rx=6)
    ticks = [10.0**power for power in range(math.ceil(low), math.floor(high) + 1)]
    for tick in ticks:
        label = add(svg, "text", "note", f"{tick:g} ms", x=x_of(tick), y=bottom + 16)
        label.set("text-anchor", "middle")
    y = 0.0
    for title, rows in GROUPS.items():
        y += ROW * 1.5
        add(svg, "text", "title", title, x=12, y=y - 6)
        for tick in ticks:
            add(svg, "line", x1=x_of(tick), x2=x_of(tick), y1=y, y2=y + ROW * len(rows) + 4)
        for row, name, whose in sorted(rows, key=lambda each: times[each[0]]):
            y += ROW
            add(svg, "text", text=name, x=12, y=y - 6)
            add(svg, "circle", whose, cx=x_of(times[row]), cy=y - 10, r=6)
            add(svg, "text", text=f"{times[row]:.3g}", x=x_of(times[row]) + 11, y=y - 6)
    method = f"Medians of {report['rounds']} calls, each after {report['quiet_ms']} ms of quiet"
    add(
        svg, "text", "note", f"{method}, on {report['cpus']} cores. Log scale.", x=12, y=height - 10
    )
    return svg


if __name__ == "__main__":
    chart = draw(json.load(sys.stdin))
    indent(chart)
    print(tostring(chart, encoding="unicode"))

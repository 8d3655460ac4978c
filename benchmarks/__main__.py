"""Run the benchmarks on loopback, with durability on, and print ratios."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import scale, speed
from benchmarks.report import Report

PARTS = {
    part.__name__: part
    for part in (speed.speed, scale.history, scale.width, scale.endurance, scale.workspaces)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; the default is all")
    parser.add_argument(
        "--peers", type=Path, help="keep the installed peers in this folder, for the next run"
    )
    parser.add_argument("--chart", type=Path, help="draw the comparison with the peers into this SVG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    report = Report()
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="notestore-benchmark-") as work:
            PARTS[name](Path(work), (arguments.peers or Path(work) / "peers").resolve(), report)
    if arguments.chart:
        report.draw(arguments.chart)


if __name__ == "__main__":
    main()

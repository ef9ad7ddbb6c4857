"""The trials behind `scripts/bench ab`, `busy` and `rounds`."""

import collections
import csv
import io
import multiprocessing
import multiprocessing.synchronize
import os
import random
import statistics
import subprocess
import sys
import time

LONGEST_PHASE_S = 3.0


def rows_of(*command: str) -> list[dict[str, str]]:
    printed = subprocess.run([*command, "--quiet", "--out", "-"], check=False, capture_output=True, text=True)
    rows = list(csv.DictReader(io.StringIO(printed.stdout)))
    if not rows:
        sys.exit(printed.stderr)
    return rows


def trials(label: str, count: str, *command: str) -> None:
    """Tallies the verdicts of so many runs of an `ab` of one point."""
    rows, seconds = [], []
    for _ in range(int(count)):
        started = time.perf_counter()
        rows.extend(rows_of(*command))
        seconds.append(time.perf_counter() - started)
    verdicts = collections.Counter(row["verdict"] or row["status"] for row in rows)
    ratios = [float(row["ratio"]) for row in rows if row["ratio"]]
    if not ratios:
        sys.exit(rows[0]["reason"])
    print(
        f"{label}: {dict(verdicts)}; ratios {min(ratios):.4f} to {max(ratios):.4f}; "
        f"{statistics.median(seconds):.2f} s each, at most {max(seconds):.2f}"
    )


def coverage(count: str, *command: str) -> None:
    """Says how many intervals of so many runs hold their point's median over all the runs."""
    held, total = 0, 0
    for rows in zip(*(rows_of(*command) for _ in range(int(count))), strict=True):
        median = statistics.median(float(row["time_ms"]) for row in rows)
        intervals = [(float(row["time_low_ms"]), float(row["time_high_ms"])) for row in rows]
        holding = sum(low <= median <= high for low, high in intervals)
        width = statistics.median((high - low) / 2 / median for low, high in intervals)
        print(f"{1000 * median:.2f} µs: {holding} of {len(rows)}, ±{width:.2%}")
        held, total = held + holding, total + len(rows)
    print(f"{held} of {total} intervals hold the median")


def spin(is_on: multiprocessing.synchronize.Event) -> None:
    while is_on.wait():
        sum(range(100_000))


def load(*command: str) -> None:
    """Runs a command beside a varying number of busy processes, which come and go."""
    switches = [multiprocessing.Event() for _ in range((os.cpu_count() or 1) + 1)]
    for switch in switches:
        multiprocessing.Process(target=spin, args=(switch,), daemon=True).start()
    with subprocess.Popen(command) as child:
        while child.poll() is None:
            for switch in switches[: random.randint(1, len(switches))]:
                switch.set()
            time.sleep(random.uniform(0, LONGEST_PHASE_S))
            for switch in switches:
                switch.clear()
            time.sleep(random.uniform(0, LONGEST_PHASE_S))
    sys.exit(child.returncode)


def main(command: str, *arguments: str) -> None:
    match command:
        case "trials":
            trials(*arguments)
        case "coverage":
            coverage(*arguments)
        case "load":
            load(*arguments)
        case _:
            sys.exit(f"unknown command: {command}")


if __name__ == "__main__":
    main(*sys.argv[1:])

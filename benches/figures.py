"""The arithmetic behind scripts/bench."""

import csv
import resource
import statistics
import subprocess
import sys
import time

# Shorter points are dominated by the dispatch's fixed cost.
SHORTEST_MS = 0.1


def read(path: str) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def timed(label: str, *command: str) -> None:
    """Prints the wall time, and the peak memory of the largest process."""
    started = time.perf_counter()
    subprocess.run(command, check=True)
    seconds = time.perf_counter() - started
    mebibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{label}: {seconds:.2f} s, {mebibytes:.0f} MiB")


def rates(paths: tuple[str, ...]) -> list[list[float]]:
    """For each point that is long enough, its GFLOPS in each file."""
    points = zip(*map(read, paths), strict=True)
    long = (rows for rows in points if float(rows[0]["time_ms"]) > SHORTEST_MS)
    return [[float(row["gflops"]) for row in rows] for rows in long]


def report(deviations: list[float], reference: str) -> None:
    print(f"{len(deviations)} points lie within {max(deviations):.3%} of {reference}")


def against(*paths: str) -> None:
    report([max(abs(rate / point[0] - 1) for rate in point) for point in rates(paths)], "the careful run")


def spread(*paths: str) -> None:
    report(
        [max(abs(rate / statistics.median(point) - 1) for rate in point) for point in rates(paths)],
        "their median",
    )


def multiply(path: str, copies: str) -> None:
    """Prints the rows again and again, along a new axis."""
    rows = read(path)
    writer = csv.DictWriter(sys.stdout, ["copy", *rows[0]])
    writer.writeheader()
    for copy in range(int(copies)):
        writer.writerows({**row, "copy": copy, "axes": f"copy {row['axes']}"} for row in rows)


# The audit's columns, and Nsight Compute's counters of the same things.
COUNTERS = {
    "sectors_loaded": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "sectors_stored": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_store_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "shared_passes": "memory_l1_wavefronts_shared",
}


def traffic(audit: str, profile: str) -> None:
    """Prints each count of an audit beside Nsight Compute's for the launch in the same place."""
    launches: dict[str, dict[str, float]] = {}
    for row in read(profile):
        launches.setdefault(row["ID"], {})[row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    for row, counters in zip(read(audit), launches.values(), strict=True):
        counts = {column: float(row.get(column) or 0) for column in COUNTERS}
        counts["shared_passes"] = counts["shared_load_passes"] + counts["shared_store_passes"]
        for column, counter in COUNTERS.items():
            ours, theirs = counts[column], counters[counter]
            if ours or theirs:
                print(f"{row['kernel']} {column}: {ours:,.0f} against {theirs:,.0f}, {ours / max(theirs, 1) - 1:+.2%}")


def roofs(path: str) -> None:
    rows = read(path)
    shares = [float(row["roof_pct"]) for row in rows if row.get("roof_pct")]
    longest = max(float(row["time_ms"] or 0) for row in rows)
    highest = f"at most {max(shares):.0f}% of a roof" if shares else "no declared work"
    print(f"{rows[0]['experiment']}: {highest}, runs of up to {longest:.0f} ms")


def main(command: str, *arguments: str) -> None:
    match command:
        case "time":
            timed(*arguments)
        case "against":
            against(*arguments)
        case "spread":
            spread(*arguments)
        case "roofs":
            roofs(*arguments)
        case "traffic":
            traffic(*arguments)
        case "counters":
            print(",".join(COUNTERS.values()))
        case "multiply":
            multiply(*arguments)
        case _:
            sys.exit(f"unknown command: {command}")


if __name__ == "__main__":
    main(*sys.argv[1:])

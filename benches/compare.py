"""Runs the C++ peer and ir-bench alternately on the same files, and prints the ratios.

The peer is installed and built on first use. Without FILEs, the inputs are the peer's three
standard ones and, where the conformance corpus is found, its four largest kernels.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from chart import bar_chart

ROOT: Path = Path(__file__).resolve().parent.parent
PEER: Path = ROOT / "benches" / "peer" / "run"
TARGET: Path = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
CORPUS: Path = Path(os.environ.get("IRKIT_CORPUS", ROOT.parent / "shared" / "conformance"))

WORKLOADS: list[str] = [
    "load", "save", "drop", "walk", "visit", "find", "find_pruned", "mutate_noop", "rewrite_copy",
    "rewrite_inplace", "substitute", "equal", "hash", "facts", "simplify", "heap",
]  # fmt: skip
ENUM_WORKLOADS: list[str] = ["visit", "rewrite_copy", "rewrite_inplace"]


@dataclass
class Subject:
    """A program that is measured, and its best figure for each workload and file."""

    name: str
    command: list[Path | str]
    workloads: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    best: dict[tuple[str, Path], float] = field(default_factory=dict)

    def measure(self, workload: str, file: Path, seconds: float) -> int:
        """Runs one workload on one file, and returns its check value."""
        settings: dict[str, str] = {"PEER_WORKLOADS": workload, "PEER_SECONDS": str(seconds)}
        if workload == "mutate_noop":
            # Otherwise irkit stops at the root, which measures nothing.
            settings["IRKIT_NO_SKIP"] = "1"
        done: subprocess.CompletedProcess[bytes] = subprocess.run(
            [*self.command, file],
            env=os.environ | self.environment | settings,
            stdout=subprocess.PIPE,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"compare: {self.name} failed on {file}: {done.stdout.decode().strip()}")
        line: dict[str, int] = json.loads(done.stdout)
        # The clock's own cost is taken off, and may have been measured in a slow moment.
        figure: int = line.get("bytes", line["ns_min"]) or max(line["ns_median"], 1)
        self.best[workload, file] = min(figure, self.best.get((workload, file), math.inf))
        return line["check"]


def corpus_files(pattern: str = "*.json") -> list[Path]:
    programs: list[Path] = sorted((CORPUS / "tirx" / "programs").glob(pattern))
    return [it for it in programs if len(json.loads(it.read_bytes()).get("nodes", [])) >= 500]


def standard_files() -> list[Path]:
    folder: Path = TARGET / "peer-inputs"
    files: list[Path] = [folder / f"{name}.json" for name in ("kernel", "unrolled", "module")]
    if not all(file.exists() for file in files):
        subprocess.run([PEER, "--inputs", folder], check=True, stdout=sys.stderr)
    kernels: list[Path] = corpus_files("kern_*.json")
    return files + sorted(kernels, key=lambda file: -file.stat().st_size)[:4]


def ratio(above: Subject, below: Subject, workload: str, files: list[Path]) -> float:
    """The geometric mean over the files of one subject's figure over another's."""
    logs: list[float] = [
        math.log(above.best[workload, file] / below.best[workload, file]) for file in files
    ]
    return math.exp(sum(logs) / len(logs))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(cells) + " |")
    print()


def shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def report(subjects: list[Subject], workloads: list[str], files: list[Path]) -> None:
    peer, ours, system, unskipped, closed = subjects
    print("The peer's time (for heap, bytes) over each column's: the geometric mean of the files.")
    print("The peer uses glibc's malloc, as does the second column; the others use mimalloc.\n")
    columns: list[Subject] = [ours, system, unskipped, closed]
    print_table(
        ["Workload"] + [column.name for column in columns],
        [
            [workload]
            + [
                shown(ratio(peer, column, workload, files)) if workload in column.workloads else ""
                for column in columns
            ]
            for workload in workloads
        ],
    )
    print("The peer's time over irkit's, and irkit's microseconds (for heap, kB), for each file.\n")
    print_table(
        ["Workload"] + [file.stem[:24] for file in files],
        [
            [workload]
            + [
                f"{shown(ratio(peer, ours, workload, [file]))}"
                f" ({shown(ours.best[workload, file] / 1000)})"
                for file in files
            ]
            for workload in workloads
        ],
    )
    for workload in workloads:
        if workload in closed.workloads:
            usual, every = (ratio(one, closed, workload, files) for one in (ours, unskipped))
            print(f"{workload}: {usual:.2f} of the closed enum's time, {every:.2f} without skips")


def report_corpus(peer: Subject, ours: Subject, workloads: list[str], files: list[Path]) -> None:
    print(f"The peer's time (for heap, bytes) over irkit's, on {len(files)} programs.\n")
    rows: list[list[str]] = []
    for workload in workloads:
        least, name = min((ratio(peer, ours, workload, [file]), file.stem) for file in files)
        rows.append([workload, shown(ratio(peer, ours, workload, files)), shown(least), name])
    print_table(["Workload", "Geometric mean", "Least", "On"], rows)


def main() -> None:
    parser: argparse.ArgumentParser = argparse.ArgumentParser(prog="compare", description=__doc__)
    parser.add_argument("files", metavar="FILE", nargs="*", type=Path)
    parser.add_argument("--workloads", default=",".join(WORKLOADS), help="separated by commas")
    parser.add_argument("--seconds", type=float, default=0.2, help="CPU time for each measurement")
    parser.add_argument("--rounds", type=int, default=2, help="the best round counts")
    parser.add_argument("--chart", type=Path, help="also draw the ratios into this SVG file")
    parser.add_argument(
        "--corpus", action="store_true", help="take every TIRx program of 500 nodes or more"
    )
    options: argparse.Namespace = parser.parse_args()
    workloads: list[str] = options.workloads.split(",")
    if unknown := [name for name in workloads if name not in WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]}; there are {', '.join(WORKLOADS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    binaries: list[str] = ["--bin", "ir-bench", "--bin", "ir-bench-system"]
    subprocess.run(
        ["cargo", "build", "--release", "-p", "ir-bench", *binaries], cwd=ROOT, check=True
    )
    bench: Path = TARGET / "release" / "ir-bench"
    subjects: list[Subject] = [
        Subject("peer", [PEER], WORKLOADS),
        Subject("irkit", [bench], WORKLOADS),
        Subject("irkit, system allocator", [bench.with_name("ir-bench-system")], WORKLOADS),
        Subject("irkit, no skipping", [bench], ENUM_WORKLOADS, {"IRKIT_NO_SKIP": "1"}),
        Subject("closed enum", [bench, "--closed-enum"], ENUM_WORKLOADS),
    ]
    files: list[Path] = options.files or (corpus_files() if options.corpus else standard_files())
    if not files:
        sys.exit(f"compare: {CORPUS} has no programs")
    if options.corpus:
        del subjects[2:]
    for _ in range(options.rounds):
        for file in files:
            print(f"compare: {file.name}", file=sys.stderr)
            for workload in workloads:
                checks: dict[str, int] = {
                    subject.name: subject.measure(workload, file, options.seconds)
                    for subject in subjects
                    if workload in subject.workloads
                }
                if workload == "simplify":
                    # Its check depends on the simplifier's strength, so only ours must agree.
                    del checks["peer"]
                elif workload == "hash" and not checks["peer"]:
                    # Copies with free variables are unequal, and a hash may or may not tell that.
                    del checks["peer"]
                if len(set(checks.values())) > 1:
                    sys.exit(f"compare: the checks of {workload} on {file.name} differ: {checks}")
    if options.corpus:
        report_corpus(subjects[0], subjects[1], workloads, files)
    else:
        report(subjects, workloads, files)
    if options.chart:
        bars: dict[str, float] = {
            workload: ratio(subjects[0], subjects[1], workload, files) for workload in workloads
        }
        options.chart.write_text(bar_chart("TVM's time over irkit's (heap: bytes)", bars))


if __name__ == "__main__":
    main()

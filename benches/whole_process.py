"""Times `irkit opt -p simplify` as a whole process: beside a Python script that does the same with
TVM, and on two threads beside one."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from compare import ROOT, TARGET, standard_files

WITH_TVM: str = """\
import pathlib, sys
from tvm_tirx import ir, tirx
module = ir.IRModule({"main": ir.load_json(pathlib.Path(sys.argv[1]).read_text())})
pathlib.Path(sys.argv[2]).write_text(ir.save_json(tirx.transform.StmtSimplify()(module)))
"""

Command = list[Path | str]


def best_seconds(commands: list[Command], rounds: int) -> list[float]:
    """The shortest wall-clock time of each command; they take turns."""

    def seconds(command: Command) -> float:
        start: float = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - start

    times: list[list[float]] = [[seconds(command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def best_pass_seconds(command: Command, rounds: int) -> float:
    """The shortest time that `--time-passes` gives for the one pass of the command."""

    def seconds() -> float:
        report: str = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        words: list[str] = next(line for line in report.splitlines() if "simplify" in line).split()
        return float(words[words.index("ms") - 1]) / 1000

    return min(seconds() for _ in range(rounds))


def main() -> None:
    parser: argparse.ArgumentParser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--python",
        default=os.environ.get("TIRX_PYTHON"),
        required="TIRX_PYTHON" not in os.environ,
        help="a Python that has apache-tvm-tirx (default: TIRX_PYTHON)",
    )
    python: str = parser.parse_args().python
    subprocess.run(["cargo", "build", "--release", "-p", "ir-cli"], cwd=ROOT, check=True)
    kernel, _, module, *_ = standard_files()
    with tempfile.TemporaryDirectory() as folder:
        out: Path = Path(folder) / "out.json"
        simplify: Command = [TARGET / "release" / "irkit", "opt", "-p", "simplify", "-o", out]
        script: Command = [python, "-c", WITH_TVM, kernel, out]
        ours, theirs = best_seconds([[*simplify, kernel], script], 10)
        print(f"kernel.json: {ours:.4f} s, with TVM {theirs:.3f} s: {theirs / ours:.0f}x")
        threaded: list[Command] = [[*simplify, module, "-j", count] for count in ("1", "2")]
        passes: list[float] = [best_pass_seconds([*one, "--time-passes"], 5) for one in threaded]
        for what, (one, two) in [("pass", passes), ("process", best_seconds(threaded, 5))]:
            print(f"module.json, the {what}: {one:.3f} s, with -j 2 {two:.3f} s: {one / two:.2f}x")


if __name__ == "__main__":
    main()

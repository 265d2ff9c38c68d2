"""A racy kernel that `reduce` has shrunk keeps its race, and is still a program to TVM.

Each kernel is a stage of the corpus with its barriers taken out. TVM 0.27 has to load the result,
print it as a script that it parses again, and build it for CUDA.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tvm
from harness import CORPUS, Output, Tally, opt

STAGES: list[str] = ["tree_sum.05.FlattenBuffer", "transpose.00.input"]
RUN: list[str] = ["run", "--random", "1", "--implied-barriers", "no"]


def irkit(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command: list[str | Path] = [os.environ["IRKIT"], *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)


def reduced(scratch: Path) -> Iterator[Output]:
    for stage in STAGES:
        lines: list[str] = opt(CORPUS / f"threads/stages/{stage}.json").written().splitlines()
        text: Path = scratch / f"{stage}.ir"
        text.write_text("\n".join(line for line in lines if "storage_sync" not in line))
        racy: Path = scratch / f"{stage}.json"
        racy.write_text(opt(text, "--emit", "json-0.27").written())
        small: Path = scratch / f"{stage}.small.json"
        done: subprocess.CompletedProcess[str] = irkit(
            "reduce", racy, "-o", small, "--", os.environ["IRKIT"], *RUN
        )
        yield Output(small, done.returncode, done.stdout, done.stderr)


def is_racy_and_builds(output: Output) -> bool:
    output.written()
    assert "a race on" in irkit(*RUN, output.source).stderr, "the race is gone"
    module: Any = tvm.ir.load_json(output.source.read_text())
    tvm.script.from_source(module.script())
    target: Any = tvm.target.Target({"kind": "cuda", "arch": "sm_80"})
    assert module["main"].attrs["s_tir"], "TVM would take it for a function without a schedule"
    assert tvm.tirx.build(module, target=target).implements_function("main")
    return True


def main() -> None:
    tally: Tally = Tally()
    with tempfile.TemporaryDirectory() as scratch:
        tally.check("reduced kernels", reduced(Path(scratch)), is_racy_and_builds, len(STAGES))
    tally.exit()


if __name__ == "__main__":
    main()

"""Checks what irkit writes with the wheel of TVM 0.27."""

import json
from pathlib import Path
from typing import Any

import numpy
import tvm
import tvm_ffi
from harness import CORPUS, REPOSITORY, Output, Tally, opt_each, programs

PASSES: str = "convert-ssa,simplify,remove-no-op"
LOWERING: str = "lower-blocks,unroll-loop,simplify,flatten-tensor,cse"


def is_unchanged(output: Output) -> bool:
    text: str = output.source.read_text(encoding="utf-8")
    original: Any = tvm.ir.load_json(text)
    is_closed: bool = tvm_ffi.structural_equal(original, tvm.ir.load_json(text))
    tvm.ir.assert_structural_equal(original, tvm.ir.load_json(output.written()), not is_closed)
    return True


def loads(output: Output) -> bool:
    tvm.ir.load_json(output.written())
    return True


def loads_unless_refused(output: Output) -> bool:
    if output.status == 2 and "TVM 0.27" in output.messages:
        return False
    return loads(output)


def run_relax(module: Any) -> Any:
    """Builds a Relax module, and calls its Relax function on seeded inputs."""
    (name,) = (
        name.name_hint
        for name, function in module.functions.items()
        if isinstance(function, tvm.relax.Function)
    )
    machine: Any = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
    random: numpy.random.Generator = numpy.random.default_rng(0)
    shapes: list[list[int]] = [
        [int(size) if isinstance(size, tvm.tirx.IntImm) else 5 for size in param.ty.shape]
        for param in module[name].params
    ]
    inputs: list[Any] = [random.standard_normal(shape, dtype="float32") for shape in shapes]
    return machine[name](*map(tvm.runtime.tensor, inputs)).numpy()


def builds_and_computes_the_same(output: Output) -> bool:
    original: Any = tvm.ir.load_json(output.source.read_text(encoding="utf-8"))
    rewritten: Any = tvm.ir.load_json(output.written())
    assert tvm.relax.analysis.check_well_formed(rewritten), "it is not well-formed Relax"
    numpy.testing.assert_allclose(run_relax(rewritten), run_relax(original), rtol=1e-5, atol=1e-6)
    return True


def has_relax(file: Path) -> bool:
    nodes: list[dict[str, Any]] = json.loads(file.read_bytes())["nodes"]
    return any(node["type"] == "relax.expr.Function" for node in nodes)


def check_op_names() -> None:
    ours: list[str] = (REPOSITORY / "ir-dialects/src/tvm27/ops.txt").read_text().split()
    theirs: set[str] = {str(name) for name in tvm.ir.Op.list_op_names()}
    differing: set[str] = {name for name in theirs if not name.startswith("relax.")} ^ set(ours)
    assert not differing, f"ops.txt and the wheel disagree on {sorted(differing)}"


def main() -> None:
    check_op_names()
    tally: Tally = Tally()
    old: list[Path] = programs(CORPUS / "tvm27/programs")
    own: list[Path] = programs(REPOSITORY / "tests/fixtures/tvm27")
    emit: tuple[str, str] = ("--emit", "json-0.27")
    tally.check("corpus programs that come back equal", opt_each(old, *emit), is_unchanged)
    tally.check("fixtures that come back equal", opt_each(own, *emit), is_unchanged)
    tally.check("programs that load after passes", opt_each(old, "-p", PASSES, *emit), loads)
    with_relax: list[Path] = [file for file in old + own if has_relax(file)]
    for passes in [PASSES, LOWERING]:
        tally.check(
            f"Relax modules that build after {passes}, and compute the same",
            opt_each(with_relax, "-p", passes, *emit),
            builds_and_computes_the_same,
            at_least=2,
        )
    tally.check(
        "TIRx programs that export accepts, all of which load",
        opt_each(programs(CORPUS / "tirx/programs"), *emit),
        loads_unless_refused,
    )
    tally.exit()


if __name__ == "__main__":
    main()

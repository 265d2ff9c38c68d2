"""Writes tests/fixtures/tvm27. Run it with the wheel of TVM 0.27."""

import json
from pathlib import Path
from typing import Any

import numpy
import tvm
from tvm import relax, tirx
from tvm.script import from_source

FOLDER: Path = Path(__file__).resolve().parents[1] / "fixtures" / "tvm27"

SCRIPTS: dict[str, str] = {
    "blocks": """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def row_sums(A: T.Buffer((4, 8), "float32"), S: T.Buffer((4,), "float32")):
        for i in T.thread_binding(4, thread="threadIdx.x"):
            for k in range(8):
                with T.sblock("sum"):
                    vi, vk = T.axis.remap("SR", [i, k])
                    T.reads(A[vi, 0:8])
                    T.writes(S[vi])
                    row = T.match_buffer(A[vi, 0:8], (8,), offset_factor=1)
                    with T.init():
                        S[vi] = T.float32(0)
                    S[vi] = S[vi] + T.exp(row[vk])
""",
    "loops": """
@T.prim_func(s_tir=True)
def first_negative(A: T.Buffer((16,), "int32"), start: T.int32):
    seen = T.alloc_buffer((1,), "int32", scope="local")
    seen[0] = 0
    for i in range(2, 10):
        if A[i] == 0:
            T.continue_loop()
        if A[i] < 0:
            T.break_loop()
        seen[0] = seen[0] + 1
    for j in T.serial(start, 16, step=2):
        A[j] = seen[0]
""",
    "kernel": """
@T.prim_func
def stage(A: T.Buffer((2, 32), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    block = T.cta_id([2])
    lane = T.thread_id([32])
    staged = T.alloc_buffer((32,), "float32", scope="shared")
    T.tile.cta.copy(staged[0:32], A[block, 0:32])
    A[block, lane] = staged[31 - lane]
""",
}


def loop(var: Any, body: Any, **options: Any) -> Any:
    return tirx.For(var, 0, 4, options.pop("kind", tirx.ForKind.SERIAL), body, **options)


def corners() -> Any:
    """Forms that TVM 0.27 tells apart and its parser does not make."""
    i, j, k, shared, thread = (tirx.Var(name, "int32") for name in ["i", "j", "k", "s", "t"])
    place: Any = tvm.ir.SourceName("corners.py")
    spans: Any = tvm.ir.SequentialSpan([tvm.ir.Span(place, n, n, 1, 9) for n in (3, 5, 7)])
    threads: Any = tirx.IterVar(None, shared, tirx.IterVar.ThreadIndex, "threadIdx.x")
    launched: Any = tirx.IterVar((0, 8), thread, tirx.IterVar.ThreadIndex, "blockIdx.x")
    bound: dict[str, Any] = {"kind": tirx.ForKind.THREAD_BINDING, "thread_binding": threads}
    statements: list[Any] = [
        loop(i, tirx.Break(), step=1),
        loop(j, tirx.Evaluate(j, spans), **bound),
        loop(k, tirx.Evaluate(k), **bound),
        tirx.AttrStmt(launched, "thread_extent", 8, tirx.Evaluate(thread)),
        tirx.AttrStmt(0, "pragma_note", 1, tirx.Evaluate(0)),
    ]
    return tirx.PrimFunc([], tirx.SeqStmt(statements))


def with_relax() -> Any:
    """Relax with a symbolic shape, a constant, attributes that hold numbers, and a device."""
    builder: Any = relax.BlockBuilder()
    x: Any = relax.Var("x", relax.TensorType([tirx.Var("n", "int64"), 3], "float32"))
    with builder.function("main", [x]):
        bias: Any = relax.const(numpy.array([1, 2, 4], "float32"))
        shifted: Any = builder.emit_te(tvm.topi.add, x, bias)
        builder.emit_func_output(builder.emit(relax.op.nn.softmax(shifted, axis=1)))
    module: Any = builder.get()
    module.update_global_info("vdevice", [relax.VDevice("llvm")])
    return module


def main() -> None:
    programs: dict[str, Any] = {name: from_source(text) for name, text in SCRIPTS.items()}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, program in {**programs, "corners": corners(), "with_relax": with_relax()}.items():
        graph: Any = json.loads(tvm.ir.save_json(program))
        (FOLDER / f"{name}.json").write_text(json.dumps(graph, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

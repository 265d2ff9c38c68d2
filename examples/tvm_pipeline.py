"""irkit as a step in a TVM pipeline. It works with apache-tvm 0.27 and with apache-tvm-tirx.

Run it with `irkit` on the PATH, or with the command's path in IRKIT.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy

try:
    import tvm_tirx as tvm
    from tvm_tirx.script import tirx as T
    from tvm_tirx.tirx import compile as build
except ModuleNotFoundError:
    import tvm
    from tvm import compile as build
    from tvm.script import tirx as T


def irkit_pass(passes: str) -> Any:
    """A TVM module pass that runs these irkit passes, such as "simplify,cse"."""

    def run(module: Any, _context: Any) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            # For an output that ends in .json, irkit writes the schema that came in.
            file: Path = Path(folder) / "module.json"
            file.write_text(tvm.ir.save_json(module), encoding="utf-8")
            irkit: str = os.environ.get("IRKIT", "irkit")
            subprocess.run([irkit, "opt", file, "-p", passes, "-o", file], check=True)
            return tvm.ir.load_json(file.read_text(encoding="utf-8"))

    return tvm.transform.module_pass(run, opt_level=0, name=f"irkit({passes})")


# The two releases have different words for a function and for a tensor.
WORDS: tuple[str, str] = (
    ("prim_func", "Buffer") if tvm.__name__ == "tvm" else ("function", "Tensor")
)
SOURCE: str = f"""
@T.{WORDS[0]}
def main(A: T.{WORDS[1]}((32,), "float32"), B: T.{WORDS[1]}((32,), "float32")):
    for i in range(4):
        for j in range(8):
            if i * 8 + j < 32:
                B[i * 8 + j] = A[(i * 8 + j) // 8 * 8 + (i * 8 + j) % 8] * T.float32(2)
"""


def main() -> None:
    module: Any = tvm.IRModule({"main": tvm.script.from_source(SOURCE, extra_vars={"T": T})})
    pipeline: Any = tvm.transform.Sequential([irkit_pass("simplify,remove-no-op")])
    simplified: Any = pipeline(module)
    print(simplified.script())
    assert "if i" in module.script() and "if i" not in simplified.script()

    values: Any = numpy.arange(32, dtype="float32")
    a, b = tvm.runtime.tensor(values), tvm.runtime.tensor(numpy.zeros_like(values))
    build(simplified, "llvm")["main"](a, b)
    numpy.testing.assert_array_equal(b.numpy(), values * 2)


if __name__ == "__main__":
    main()

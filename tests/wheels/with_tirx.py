"""Checks what irkit writes with the wheel of apache-tvm-tirx."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import tvm_ffi
import tvm_tirx
from harness import CORPUS, Output, Tally, opt_each, programs

# The nodes whose data is a name that the wheel must have registered.
NAMED: set[str] = {"ir.Op", "runtime.MemoryScope"}
PLAIN: set[str] = {"None", "bool", "int", "float", "DataType", "Device"}
# How many programs of the corpus need nothing else. Fewer would mean that import keeps too much.
CONVERTIBLE: int = 39


def loads(output: Output) -> bool:
    tvm_tirx.ir.load_json(output.written())
    return True


def is_unchanged(output: Output) -> bool:
    written: Any = tvm_tirx.ir.load_json(output.written())
    if (
        json.loads(output.source.with_suffix(".expect.json").read_bytes())["equal_to_reload"]
        == "error"
    ):
        return False
    original: Any = tvm_tirx.ir.load_json(output.source.read_text(encoding="utf-8"))
    assert tvm_ffi.structural_equal(original, written, map_free_vars=True), "it is not equal"
    return True


@cache
def is_known(key: str, name: str | None) -> bool:
    if name is None:
        return key in PLAIN or key in tvm_ffi.registry.get_registered_type_keys()
    try:
        tvm_tirx.ir.load_json(json.dumps({"root_index": 0, "nodes": [{"type": key, "data": name}]}))
    except Exception:
        return False
    return True


def loads_if_all_is_known(output: Output) -> bool:
    nodes: list[dict[str, Any]] = json.loads(output.written())["nodes"]
    return all(
        is_known(node["type"], node["data"] if node["type"] in NAMED else None) for node in nodes
    ) and loads(output)


def main() -> None:
    tally: Tally = Tally()
    new: list[Path] = programs(CORPUS / "tirx/programs")
    tally.check("programs that come back equal", opt_each(new, "--emit", "json"), is_unchanged)
    tally.check(
        "programs that load after passes",
        opt_each(new, "-p", "convert-ssa,remove-no-op", "--emit", "json"),
        loads,
    )
    tally.check(
        "TVM 0.27 programs with known nodes only, all of which load",
        opt_each(programs(CORPUS / "tvm27/programs"), "--emit", "json"),
        loads_if_all_is_known,
        at_least=CONVERTIBLE,
    )
    tally.exit()


if __name__ == "__main__":
    main()

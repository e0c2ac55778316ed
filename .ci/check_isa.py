"""Checks that no instruction wider than the baseline can run on a CPU that lacks it.

Usage: check_isa.py BUILD_FOLDER...

In every object file, a function may hold AVX instructions only if its name is in the namespace of
an instruction set that has them. Any other might be the one copy that the linker keeps.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ISAS = ("baseline", "avx2", "avx512")
FUNCTION = re.compile(r"[0-9a-f]+ <(.*)>:")
INSTRUCTION = re.compile(r"\s*[0-9a-f]+:\t((?:[0-9a-f]{2} )+)\s*\t(.*)")
ADDRESSING_PREFIXES = {"26", "2e", "36", "3e", "64", "65", "67"}


def width_of(code: str, text: str) -> int:
    """An index into ISAS, from the instruction's encoding: EVEX, VEX or neither."""
    opcode = next((byte for byte in code.split() if byte not in ADDRESSING_PREFIXES), "")
    if opcode == "62" or re.search(r"%k[0-7]", text):
        return 2
    return int(opcode in ("c4", "c5") or text.startswith("prefetchw"))


def width_allowed(function: str) -> int:
    """objdump leaves the names of deeply nested lambdas mangled."""
    spellings = [(f"shallownet::{isa}::", f"10shallownet{len(isa)}{isa}") for isa in ISAS]
    found = (i for i, names in enumerate(spellings) if any(name in function for name in names))
    return max(found, default=0)


def instructions(path: Path) -> Iterator[tuple[str, int]]:
    command = ["objdump", "--disassemble", "--demangle", "--wide", str(path)]
    function = ""
    for line in subprocess.check_output(command, text=True).splitlines():
        if match := FUNCTION.fullmatch(line):
            function = match[1]
        elif match := INSTRUCTION.fullmatch(line):
            yield function, width_of(match[1], match[2])


def check(folder: Path) -> list[str]:
    found = {(path, *item) for path in folder.rglob("*.cpp.o") for item in instructions(path)}
    faults = [
        f"{path}: {ISAS[width]} in {function}"
        for path, function, width in sorted(found)
        if width > width_allowed(function)
    ]
    faults += [
        f"{path}: runs {name} at load"
        for path, name, _ in found
        if "kernels_" in str(path) and "_GLOBAL__sub_I" in name
    ]
    # The check would pass just as well if it understood nothing.
    if not any(width for _, _, width in found):
        faults.append(f"{folder}: no wide instruction found at all")
    return faults


if __name__ == "__main__":
    if faults := [fault for folder in sys.argv[1:] for fault in check(Path(folder))]:
        sys.exit("\n".join(faults))
    print("Wide instructions stay inside their own namespaces.")

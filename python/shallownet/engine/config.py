"""The choice of instruction set, and a report of how the package runs."""

import os
import platform

import shallownet
from shallownet import _core
from shallownet.engine.threads import count_threads

_ISAS = ("baseline", "avx2", "avx512")


def choose_isa() -> None:
    """Use the widest instruction set that the CPU has and SHALLOWNET_ISA allows."""
    cap = os.environ.get("SHALLOWNET_ISA", "").lower() or _ISAS[-1]
    if cap not in _ISAS:
        raise ValueError(f"SHALLOWNET_ISA must be one of {', '.join(_ISAS)}; got {cap!r}")
    _core.use_isa(_core.supported_isas()[: _ISAS.index(cap) + 1][-1])


def show_config() -> None:
    """Print the version, the instruction set in use and the default number of threads."""
    print(f"shallownet {shallownet.__version__}")
    print(f"instruction set: {_core.active_isa()} (available: {', '.join(_core.supported_isas())})")
    print(f"threads: {count_threads(None)} ({_core.THREADING})")
    print(f"compiler: {_core.COMPILER}")
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")

import pytest

import shallownet as sn
from shallownet import _core
from shallownet.engine.threads import count_threads
from tests.support import run_python

REPORT_ISA = "import shallownet as sn; print(sn._core.active_isa())"


def test_show_config_names_the_instruction_set_and_threads(isa, capsys):
    sn.show_config()
    shown = capsys.readouterr().out
    assert f"instruction set: {isa}" in shown
    assert f"threads: {count_threads(None)}" in shown


@pytest.mark.parametrize(("cap", "allowed"), [("baseline", 1), ("AVX2", 2), ("avx512", 3), ("", 3)])
def test_the_environment_caps_the_instruction_set(cap, allowed):
    chosen = run_python(REPORT_ISA, SHALLOWNET_ISA=cap).stdout.strip()
    assert chosen == _core.supported_isas()[:allowed][-1]


def test_an_unknown_cap_is_named():
    assert "SHALLOWNET_ISA must be one of" in run_python(REPORT_ISA, SHALLOWNET_ISA="avx9").stderr


def test_words_and_vectors_need_no_heavy_import():
    result = run_python(
        "import sys, shallownet as sn\n"
        "sn.Word2Vec().fit([['a', 'b']] * 50).vectors_.most_similar('a')\n"
        "print(sorted({'sklearn', 'scipy', 'gensim'} & set(sys.modules)))"
    )
    assert result.stdout.strip() == "[]"


def test_every_public_name_exists():
    assert all(getattr(sn, name) for name in dir(sn))
    with pytest.raises(AttributeError, match="Word3Vec"):
        _ = sn.Word3Vec

"""The examples in the docstrings and the manual run."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import shallownet as sn
from tests.support import run_python

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("name", ["Corpus", "Vectors", "Word2Vec"])
def test_docstring_example(name):
    result = doctest.testmod(importlib.import_module(getattr(sn, name).__module__))
    assert result.attempted > 0
    assert result.failed == 0


def test_the_first_command_prints_nearest_words():
    result = run_python(
        f"import runpy; runpy.run_path({str(ROOT / 'examples/nearest_words.py')!r}, run_name='__main__')"
    )
    assert re.search(
        r"^integer +.*\b(integers|floating|float|number|numbers)\b", result.stdout, re.MULTILINE
    )

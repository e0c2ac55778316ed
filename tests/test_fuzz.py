"""A short run of the fuzzer, and what longer ones have found."""

import pytest

from tests import fuzz


@pytest.mark.parametrize("target", fuzz.TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_is_read_or_refused(target, tmp_path):
    for seed in range(60):
        fuzz.run(target, seed, tmp_path / "input")

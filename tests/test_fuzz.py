"""A short run of the fuzzer, and what longer ones have found."""

import copy

import numpy as np
import pytest
from scipy import sparse

import shallownet as sn
from shallownet.storage import archive
from tests import fuzz
from tests.cases import FIXTURES
from tests.support import curved_rows


@pytest.mark.parametrize("target", fuzz.TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_is_read_or_refused(target, tmp_path):
    for seed in range(60):
        fuzz.run(target, seed, tmp_path / "input")


def test_arrays_at_odd_addresses_never_reach_a_kernel():
    def odd(array):
        return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)

    X = sparse.csr_array(curved_rows(50))
    X.data, X.indices = odd(X.data), odd(X.indices)
    model = sn.PCA().fit(X)
    assert model._rows(X).data.flags.aligned
    model.mean_ = odd(model.mean_)
    assert copy.copy(model).mean_.flags.aligned


@pytest.mark.parametrize("name", ["item_ids_", "item_factors_", "user_biases_"])
def test_a_recommender_whose_arrays_disagree_is_refused(name, tmp_path):
    arrays = archive.read_archive(FIXTURES / "v1" / "als.sn", mmap=False)
    archive.write_archive(tmp_path / "model", arrays | {name: arrays[name][:-1]})
    with pytest.raises(ValueError, match="differ in number"):
        sn.load(tmp_path / "model")

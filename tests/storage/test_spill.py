"""Data on disk gives what data in memory gives."""

import gc
import os
import sys
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import shallownet as sn
from shallownet.interactions import interactions
from shallownet.storage import files, spill
from tests.cases import CASES, ROWS
from tests.support import run_python, taste_table, topic_sentences

ON_ROWS = [case for case in CASES if hasattr(case.cls, "__sklearn_tags__")]


@pytest.fixture
def on_disk(monkeypatch):
    """From the call on, every array that may spill does."""
    return lambda: monkeypatch.setenv("SHALLOWNET_SPILL_MB", "0")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_spilling_changes_no_bit(case, on_disk, tmp_path):
    in_memory = case.fit(epochs=2)
    on_disk()
    case.fit(epochs=2).save(tmp_path / "model")
    assert case.same_weights(sn.load(tmp_path / "model"), in_memory)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_tokens_spill_to_a_file_that_ends_with_the_corpus(on_disk, monkeypatch, tmp_path):
    def open_files():
        with open("/proc/self/maps") as maps, os.scandir("/proc/self/fd") as entries:
            places = [*maps, *(os.path.realpath(entry.path) for entry in entries)]
        return [place for place in places if str(tmp_path / "spill") in place]

    sentences = topic_sentences(20_000)
    (tmp_path / "text").write_text("\n".join(map(" ".join, sentences)))
    (tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spill"))
    in_memory = sn.Corpus(sentences)
    on_disk()
    for text in (sentences, tmp_path / "text"):
        corpus = sn.Corpus(text)
        assert spill.is_mapped(corpus._tokens)
        assert (bool(open_files()), os.listdir(tmp_path / "spill")) == (True, [])
        np.testing.assert_array_equal(corpus._tokens, in_memory._tokens)
        assert corpus.vocabulary() == in_memory.vocabulary()
        del corpus
        assert not open_files()
    with pytest.raises(TypeError):
        sn.Corpus([*sentences, "a plain string"])
    gc.collect()
    assert not open_files()


@pytest.mark.parametrize(
    "work", ["sn.Corpus(np.zeros((100, 10_000), int))", "sn.Interactions(*[np.arange(10**6)] * 2)"]
)
def test_a_full_disk_is_an_error_that_names_the_remedy(work):
    result = run_python(
        "import resource, numpy as np, shallownet as sn\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))\n{work}",
        SHALLOWNET_SPILL_MB="1",
    )
    assert "set TMPDIR" in result.stderr.splitlines()[-1]


@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from(["u1", "i4", "f4", "f8"])), min_size=1),
    st.sampled_from(["0", "1"]),
)
def test_a_growing_array_is_the_concatenation(monkeypatch, parts, megabytes):
    monkeypatch.setenv("SHALLOWNET_SPILL_MB", megabytes)
    arrays = [(np.arange(2 * rows).reshape(-1, 2) / 3).astype(kind) for rows, kind in parts]
    growing = spill.GrowingArray()
    for array in arrays:
        growing.append(refilled := array.copy())
        refilled[:] = 0
    np.testing.assert_array_equal(growing.finish(), np.concatenate(arrays))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("case", ON_ROWS, ids=lambda case: case.name)
def test_batches_train_as_their_whole_does(case, form, on_disk):
    X, *y = case.family.data(0)
    whole = case.make(epochs=2).fit(form(X), *y)
    on_disk()
    parts = (slice(first, first + 700) for first in range(0, len(X) + 700, 700))
    batches = ((form(X[part]), y[0][part]) if y else form(X[part]) for part in parts)
    assert case.same_weights(case.make(epochs=2).fit(batches), whole)


def test_batches_bring_names_weights_and_late_classes(on_disk):
    on_disk()
    X, y = ROWS.data(0)
    order, weights = np.argsort(y), np.arange(len(y)) % 3 + 1.0
    frame, y = (
        pd.DataFrame(X[order], columns=list("abcdefgh")),
        np.array(["a", "bb", "ccc"])[y[order]],
    )
    batches = [
        [frame[at : at + 99], y[at : at + 99], weights[at : at + 99]] for at in range(0, 2000, 99)
    ]
    model = sn.LogisticRegression().fit(iter(batches))
    assert (model.solver_, model.feature_names_in_[-1]) == ("lbfgs", "h")
    np.testing.assert_allclose(
        model.coef_, sn.LogisticRegression().fit(frame, y, weights).coef_, 1e-3
    )


def test_bad_batches_are_named():
    X, y = np.eye(4), np.arange(4)
    for batches, message in (
        ([], "empty"),
        ([X], "requires y"),
        ([(X, y), X], "batch 2"),
        ([(X, y[:3])], "batch 1"),
        ([(X, y), (X[:, :3], y)], "3 features"),
    ):
        with pytest.raises(ValueError, match=message):
            sn.LinearSVM().fit(iter(batches))
    with pytest.raises(ZeroDivisionError):
        sn.KMeans(2).fit(X + 1 // n for n in (1, 0))


@pytest.mark.parametrize(("dtype", "fortran"), [("f4", False), ("i2", False), ("f8", True)])
@pytest.mark.parametrize(
    "model", [sn.LinearRegression(epochs=1, tol=0), sn.KMeans(epochs=1)], ids=repr
)
def test_no_memory_map_is_copied_into_memory(model, dtype, fortran, on_disk, tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", dtype, (120_000, 200), fortran)
    X[:] = np.tile(np.random.default_rng(0).integers(99, size=(1000, 200)), (120, 1))
    y = np.array(X[:, 0])
    on_disk()
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 4 / 2


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_a_table_read_in_pieces_is_the_same(name, on_disk, monkeypatch, tmp_path):
    frame = pd.DataFrame(taste_table(rated=True) | {"timestamp": range(9000)}).astype({"item": str})
    frame.loc[[5000, 8000], "item"] = "007", 'two\n"lines"'
    frame.loc[3000:4000, "item"] += "\nmore"
    (frame.to_parquet if "parquet" in name else frame.to_csv)(tmp_path / name, index=False)
    whole = sn.Interactions.read(tmp_path / name)
    on_disk()
    monkeypatch.setattr(interactions, "_PIECE_BYTES", 5000)
    monkeypatch.setattr(files, "BLOCK_BYTES", 999)
    frames = (frame[at : at + 1000] for at in range(0, 9000, 1000))
    for data in (sn.Interactions.read(tmp_path / name), sn.Interactions(frames)):
        assert spill.is_mapped(data.values)
        assert data.to_frame().equals(whole.to_frame())
        assert data.item_ids.tolist() == whole.item_ids.tolist()


def test_a_bad_row_in_a_late_piece_is_counted_from_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(interactions, "_PIECE_BYTES", 500)
    monkeypatch.setattr(files, "BLOCK_BYTES", 99)
    (tmp_path / "a").write_text("1,2,3\n" * 999 + "1,2,x\n")
    with pytest.raises(ValueError, match="row 1000 "):
        sn.Interactions.read(tmp_path / "a")

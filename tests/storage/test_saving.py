import json
import os
import pickle
import stat

import numpy as np
import pytest
import safetensors.numpy

import shallownet as sn
from shallownet.storage import archive
from tests.cases import FIXTURES
from tests.support import run_python


@pytest.fixture
def vectors():
    return sn.Vectors(["é", 7, "7"], np.arange(15).reshape(3, 5))


@pytest.fixture
def path(tmp_path, vectors):
    vectors.save(tmp_path / "saved.sn")
    return tmp_path / "saved.sn"


@pytest.mark.parametrize("mmap", [False, True])
def test_vectors_of_every_format_version_open(vectors, mmap):
    loaded = [sn.load(path, mmap=mmap) for path in FIXTURES.glob("v*/vectors.sn")]
    assert loaded == [vectors] * archive.FORMAT_VERSION


def test_any_safetensors_reader_opens_the_file(path, vectors):
    tensors = safetensors.numpy.load_file(path)
    np.testing.assert_array_equal(tensors["matrix"], vectors.matrix)
    assert json.loads(tensors["manifest"].tobytes())["class"] == "Vectors"


@pytest.mark.parametrize("mmap", [False, True])
def test_arrays_of_any_layout_come_back(tmp_path, mmap):
    grid = np.arange(60, dtype=np.float32).reshape(6, 10)
    arrays = {
        "strided": grid[::2, :7],
        "fortran": np.asfortranarray(grid),
        "empty": np.zeros((0, 3)),
        "scalar": np.array(3),
        "bytes": np.arange(3, dtype=np.uint8),
    }
    archive.write_archive(tmp_path / "a", arrays)
    np.testing.assert_equal(archive.read_archive(tmp_path / "a", mmap), arrays)


@pytest.mark.parametrize("mmap", [False, True])
def test_a_cut_file_is_refused_by_name(path, mmap):
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"saved\.sn is damaged"):
            sn.load(path, mmap=mmap)


def test_no_flipped_bit_changes_what_is_loaded(path, vectors):
    whole = path.read_bytes()
    outcomes = set()
    for at in range(len(whole)):
        for bit in (1, 32):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            try:
                outcomes.add(sn.load(path) == vectors)
            except ValueError as error:
                outcomes.add("saved.sn" in str(error))
    assert outcomes == {True}


def test_other_files_are_refused(tmp_path, vectors):
    (tmp_path / "pickle").write_bytes(pickle.dumps(vectors))
    safetensors.numpy.save_file({"a": np.ones(3)}, tmp_path / "tensors")
    for name in ("pickle", "tensors"):
        with pytest.raises(ValueError, match="not a saved shallownet model"):
            sn.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        sn.load(tmp_path / "missing")


@pytest.mark.parametrize("name", ["load", "_core", "Corpus", "Unknown"])
def test_a_file_can_name_only_a_model(tmp_path, name):
    manifest = json.dumps({"class": name, "state": {}}).encode()
    archive.write_archive(tmp_path / "a", {"manifest": np.frombuffer(manifest, np.uint8)})
    with pytest.raises(ValueError, match="no model called"):
        sn.load(tmp_path / "a")


def test_a_newer_format_asks_for_an_upgrade(path, vectors, monkeypatch):
    pickled = pickle.dumps(vectors)
    monkeypatch.setattr(archive, "FORMAT_VERSION", 0)
    with pytest.raises(ValueError, match="upgrade shallownet"):
        sn.load(path)
    with pytest.raises(ValueError, match="upgrade shallownet"):
        pickle.loads(pickled)


@pytest.mark.parametrize("method", ["save", "save_word2vec"])
def test_a_full_disk_leaves_the_earlier_file(path, vectors, method):
    result = run_python(
        "import resource, numpy as np, shallownet as sn\n"
        "vectors = sn.Vectors(range(1000), np.ones((1000, 100)))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
        f"vectors.{method}({str(path)!r})"
    )
    assert result.stderr.splitlines()[-1].startswith("OSError")
    assert sn.load(path) == vectors
    assert list(path.parent.iterdir()) == [path]


def test_saving_over_a_mapped_file_is_safe(path, vectors):
    mapped = sn.load(path, mmap=True)
    mapped.save(path)
    sn.Vectors(["other"], [[1.0]]).save(path)
    assert mapped == vectors


def test_saving_keeps_links_and_permissions(path, vectors):
    (path.parent / "plain").touch()
    assert path.stat().st_mode == (path.parent / "plain").stat().st_mode
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    sn.Vectors(["other"], [[1.0]]).save(link)
    assert link.is_symlink()
    assert list(sn.load(path)) == ["other"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_wrong_destination_is_named(tmp_path, vectors):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        vectors.save(tmp_path / "missing" / "a")
    os.mkfifo(tmp_path / "pipe")
    for destination in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(OSError, match="not a regular file"):
            vectors.save(destination)


def test_containers_and_labels_keep_their_types(tmp_path):
    model = sn.Word2Vec()
    state = {
        "shape_": (256, 32),
        "weights_": {1: 0.5, "1": (np.ones(2),)},
        "classes_": np.array(["a", "bé"]),
        "ids_": np.array(["007", 7], object),
    }
    vars(model).update(state)
    model.save(tmp_path / "model")
    assert repr(sn.load(tmp_path / "model")._fitted_attributes()) == repr(state)


def test_a_file_replaced_while_it_is_opened_loads_whole(path, monkeypatch):
    newer, safe_open = sn.Vectors(["newer"], [[1.0]]), archive.safe_open

    def replace_first(*args):
        monkeypatch.undo()
        newer.save(path)
        return safe_open(*args)

    monkeypatch.setattr(archive, "safe_open", replace_first)
    assert sn.load(path) == newer

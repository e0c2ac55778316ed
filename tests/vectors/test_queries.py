"""Batches of neighbours, documents, test files and exports."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import shallownet as sn
from tests.support import run_python, topic_purity, topic_sentences

rng = np.random.default_rng(0)
KEYS = [f"w{row}" for row in range(60)] + [f"W{row}" for row in range(20)]
MATRIX = rng.normal(size=(60, 3))[[*range(60), *range(20)]] + rng.normal(0, 0.05, (80, 3))
VECTORS = sn.Vectors(KEYS, MATRIX)


def exact_scores(queries, matrix, metric):
    queries, matrix = queries.astype(float), matrix.astype(float)
    if metric == "euclidean":
        return -cdist(queries, matrix)
    lengths = np.outer(*(np.linalg.norm(each, axis=1) for each in (queries, matrix)))
    return queries @ matrix.T / (np.where(lengths, lengths, 1) if metric == "cosine" else 1)


@settings(max_examples=40)
@given(
    st.integers(1, 300) | st.just(9000),
    st.integers(1, 70),
    st.integers(1, 20) | st.just(700),
    st.integers(0, 12),
    st.sampled_from(["cosine", "dot", "euclidean"]),
    st.tuples(st.booleans(), st.booleans(), st.integers(1, 3)),
)
def test_neighbours_are_exact(isa, size, dim, count, n, metric, options):
    by_key, restricted, threads = options
    rng = np.random.default_rng(size)
    vectors = sn.Vectors(
        range(size), rng.normal(size=(size, dim)) * rng.integers(3, size=(size, 1))
    )
    keys = rng.integers(size, size=count)
    queries = vectors[keys] if by_key else rng.normal(size=(count, dim)).astype("f")
    among = rng.integers(size, size=size // 2 + 1) if restricted else np.arange(size)
    found = vectors.neighbors(
        keys if by_key else queries,
        n,
        metric=metric,
        among=[*among, -1] if restricted else None,
        n_threads=threads,
    )
    scores = exact_scores(queries, vectors.matrix, metric)
    scores[:, np.setdiff1d(np.arange(size), among)] = -np.inf
    if by_key:
        scores[np.arange(count), keys] = -np.inf
    best = -np.sort(-scores)[:, :n]
    signed = found.scores * (-1 if metric == "euclidean" else 1)
    np.testing.assert_allclose(
        signed, best[np.isfinite(best)], atol=2e-3 if metric == "euclidean" else 1e-4
    )
    np.testing.assert_allclose(signed, scores[found.queries, found.rows], atol=1e-4)


def test_neighbours_read_like_most_similar():
    found = VECTORS.neighbors(["w3", "w9"], n=4)
    assert [[key for key, _ in each] for each in found] == [
        [key for key, _ in VECTORS.most_similar(query, n=4)] for query in ("w3", "w9")
    ]
    assert found[-1:] == [found[1]] == list(VECTORS.neighbors("w9", 4))
    assert found.to_frame().shape == (8, 3)
    assert len(VECTORS.neighbors([])) == len(VECTORS.neighbors("w1", among=[])[0]) == 0
    for bad, message in ((np.ones((2, 4)), "rows of 3"), (np.full(3, np.nan), "NaN")):
        with pytest.raises(ValueError, match=message):
            VECTORS.neighbors(bad)
    with pytest.raises(KeyError, match="keys are strings"):
        VECTORS.neighbors("w1", among=[1, 2])


@pytest.mark.parametrize(
    ("metric", "scale", "offset"),
    [("cosine", 1e-25, 0), ("cosine", 1e25, 0), ("euclidean", 1, 1e4)],
)
def test_neighbours_at_any_size(metric, scale, offset):
    moved = sn.Vectors(KEYS, MATRIX * scale + offset).neighbors(KEYS, 1, metric=metric)
    assert np.mean(moved.rows == VECTORS.neighbors(KEYS, 1, metric=metric).rows) > 0.97


def test_small_queries_agree_with_gensim():
    keyed = VECTORS.to_gensim()
    for keys in rng.choice(KEYS, (20, 4), replace=False).tolist():
        assert VECTORS.odd_one_out(keys) == keyed.doesnt_match(keys)
        a, b, c, _ = keys
        assert VECTORS.analogy(a, b, c)[0][0] == keyed.most_similar([b, c], [a])[0][0]
        for normalize in (False, True):
            means = VECTORS.mean_vectors(
                [[], [*keys, a, "?"], " ".join(keys), "?"], normalize=normalize
            )
            expected = [
                keyed.get_mean_vector(d, pre_normalize=normalize) for d in ([*keys, a], keys)
            ]
            np.testing.assert_allclose(means, [np.zeros(3), *expected, np.zeros(3)], atol=1e-6)


@pytest.mark.parametrize("ignore_case", [False, True])
@pytest.mark.parametrize("max_vocab", [50, 300_000])
def test_scores_are_gensims(ignore_case, max_vocab, tmp_path):
    keyed, options = VECTORS.to_gensim(), {"max_vocab": max_vocab, "ignore_case": ignore_case}
    lines = [": easy"]
    for a, b, c in rng.choice(KEYS, (300, 3)).tolist():
        lines.append(f"{a} {b} {c} {VECTORS.analogy(a, b, c, n=3)[rng.integers(3)][0]}")
    (path := tmp_path / "file").write_text("\n".join([*lines, ": odd", "w1 w2 w3 unknown"]))
    accuracy, sections = keyed.evaluate_word_analogies(path, max_vocab, ignore_case)
    ours = VECTORS.evaluate_analogies(path, **options)
    right, wrong = len(sections[0]["correct"]), len(sections[0]["incorrect"])
    assert ours == (
        accuracy,
        (right + wrong) / 301,
        {"easy": (right, right + wrong), "odd": (0, 0)},
    )

    pairs = [(*rng.choice(KEYS, 2, replace=False), rng.integers(20) / 2) for _ in range(200)]
    pairs = [pair for pair in pairs if pair[0].lower() != pair[1].lower()]
    path.write_text("# A title\n" + "".join(f"{a}\t{b}\t{score}\n" for a, b, score in pairs))
    pearson, spearman, unknown = keyed.evaluate_word_pairs(
        path, "\t", "utf8", max_vocab, ignore_case
    )
    expected = pytest.approx((spearman[0], pearson[0], 1 - unknown / 100), abs=1e-5)
    assert VECTORS.evaluate_word_pairs(path, **options) == expected
    pd.DataFrame(pairs, columns=["Word 1", "Word 2", "Human (mean)"]).to_csv(
        path, sep=";", decimal=","
    )
    assert VECTORS.evaluate_word_pairs(path, **options) == expected


def test_bad_test_files_are_named(tmp_path):
    for text, message in (
        ("w1 w2 w3 w4\nw1 w2 w3\n", "line 2"),
        ("a b c d", "no line"),
        ("", "no analogy"),
    ):
        (path := tmp_path / "file").write_text(text)
        with pytest.raises(ValueError, match=message):
            VECTORS.evaluate_analogies(path)
    path.write_text("w7 w8 n/a\nw3 w4 3\nw5 w6 4\n")
    with pytest.raises(ValueError, match="score in row 1"):
        VECTORS.evaluate_word_pairs(path)


def test_documents_in_a_pipeline(tmp_path):
    text = topic_sentences()
    step = sn.MeanVectors(sn.Word2Vec(8, random_state=0, subsample=0).fit(text).vectors_)
    documents, topics = pd.Series(map(" ".join, text)), [words[0][0] for words in text]
    assert (
        cross_val_score(make_pipeline(step, sn.SoftmaxRegression()), documents, topics).min() == 1
    )
    step.fit(documents).save(tmp_path / "step")
    loaded = sn.load(tmp_path / "step").set_output(transform="pandas")
    np.testing.assert_array_equal(loaded.transform(text), step.transform(documents))
    with pytest.raises(TypeError, match="a list of them"):
        step.transform("one document")
    with pytest.raises(KeyError, match="keys are strings"):
        step.transform([[1, 2]])


@pytest.mark.parametrize("name", ["a.vec", "a.bin"])
@pytest.mark.parametrize("limit", [1, 80, 1000])
def test_a_row_limit(name, limit, tmp_path):
    VECTORS.save_word2vec(tmp_path / name)
    loaded = sn.Vectors.load_word2vec(tmp_path / name, limit=limit)
    assert loaded == sn.Vectors(KEYS[:limit], MATRIX[:limit])


def test_exports(tmp_path):
    vectors = sn.Vectors(["a b", "tab\there", "", 7, "é"], MATRIX[:5])
    vectors.save_projector(tmp_path / "new")
    labels = (tmp_path / "new/metadata.tsv").read_text("utf-8").splitlines()
    assert labels == ["a b", r"'tab\there'", "''", "7", "é"]
    assert (np.loadtxt(tmp_path / "new/vectors.tsv", "f", delimiter="\t") == vectors.matrix).all()
    assert vectors.to_frame().loc[7].tolist() == vectors[7].tolist()
    assert VECTORS.to_frame("polars").row(1) == ("w1", *VECTORS["w1"].tolist())


def test_queries_import_no_heavy_library():
    code = "import sys, shallownet as sn; sn.Vectors([1, 2], [[1], [2]]).neighbors([1]); "
    code += "print({'sklearn', 'scipy', 'pyarrow', 'pandas'} & set(sys.modules))"
    assert run_python(code).stdout == "set()\n"


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("scale", [1, 10])
def test_word2vec_from_pretrained_vectors(isa, model, scale, tmp_path):
    text = topic_sentences(4000)
    params = {"model": model, "subsample": 0, "n_threads": 2, "random_state": 0}
    known = sn.Word2Vec(8, **params).fit(text).vectors_
    keys = [key for key in known if key[1] != "1"]
    given = sn.Vectors([*keys, "other"], scale * known[[*keys, "a0"]])
    sn.Word2Vec(8, **params).fit(text, pretrained=given, freeze=True).save(tmp_path / "model")
    frozen = sn.load(tmp_path / "model").partial_fit(text).vectors_
    assert (frozen[keys] == given[keys]).all()
    assert topic_purity(frozen) > 0.9
    barely = sn.Word2Vec(8, learning_rate=1e-4, **params).fit(text, pretrained=given).vectors_
    assert 0 < np.abs(barely[keys] - given[keys]).max() < 0.5
    with pytest.raises(ValueError, match="need dim=8"):
        sn.Word2Vec(9).fit(text, pretrained=given)


def test_distances_are_exact_within_distant_clusters(isa):
    matrix = (rng.normal(size=(900, 2)) + 1e4 * (np.arange(900) % 3)[:, None]).astype("f")
    found = sn.Vectors(range(900), matrix).neighbors(matrix, 3, metric="euclidean")
    np.testing.assert_allclose(
        found.scores, np.sort(cdist(matrix, matrix))[:, :3].ravel(), atol=2e-3
    )
    assert not found.scores[::3].any()

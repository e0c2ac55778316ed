"""The command line, called in this process unless the process itself is the point."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import shallownet as sn
from shallownet.cli.main import main
from shallownet.cli.train import MODELS
from shallownet.engine.model import Model
from tests.linear.support import classes_data
from tests.support import community_edges, run_python, taste_table, topic_sentences

X, Y = classes_data(300, 4, 3, 0)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("\n".join(map(" ".join, topic_sentences(300))))
    np.savetxt("edges.txt", community_edges(300, nodes=40), "%d")
    pd.DataFrame(taste_table(2000, 0, 100, 40)).to_csv("plays.csv", index=False)
    pd.DataFrame(X, columns=list("abcd")).assign(kind=Y).to_csv("rows.csv", index=False)
    np.save("rows.npy", X)
    dump_svmlight_file(X, Y, "rows.svm")


@pytest.fixture
def run(capsys):
    def run(line, *more):
        status, (out, err) = main([*line.split(), *more]), capsys.readouterr()
        assert status == 0, err
        return out

    return run


@pytest.fixture
def table(run):
    return lambda *line: pd.read_csv(io.StringIO(run(*line)), sep="\t")


@pytest.fixture
def fail(capsys):
    def fail(line):
        status, (out, err) = main(line.split()), capsys.readouterr()
        assert (status > 0, out, err.count("\n")) == (True, "", 1), err
        return err

    return fail


def test_every_model_has_a_command():
    classes = {name: getattr(sn, name) for name in sn.__all__}
    models = {k for k, cls in classes.items() if isinstance(cls, type) and issubclass(cls, Model)}
    others = {"LinearModel", "Recommender", "MeanVectors", "TableModel"}
    assert {name for name, _ in MODELS.values()} == models - others


@pytest.mark.parametrize("command", MODELS)
def test_each_model_trains_with_its_own_parameters_as_options(run, command):
    name, (about, *_) = MODELS[command]
    cls, words = getattr(sn, name), run(f"train {command} --help")
    for parameter in cls().get_params().keys() - {"callback", "warm_start"}:
        assert f"--{parameter.replace('_', '-')}" in words
    inputs = {"text": "text.txt --dim 8", "edge": "edges.txt --dim 8", "user": "plays.csv"}
    inputs |= {"target": "rows.csv --target kind", "npy": "rows.npy"}
    data = next(data for word, data in inputs.items() if word in about)
    epochs = "--epochs 2" * hasattr(cls, "epochs")
    assert run(f"train {command} {data} -o model.sn --n-threads 1 {epochs}") == ""
    description = json.loads(run("info model.sn"))
    description = description["fitted"].get("estimator_", description)
    assert (description["class"], description["parameters"]["n_threads"]) == (name, 1)


def test_options_take_each_kind_of_value(run):
    options = "--layers 3,2 --tied --noise 1e-2 --patience none --epochs 1 --batch-size auto"
    run(f"train autoencoder rows.csv -o m {options} --drop kind,a --drop 1 --validation rows.csv")
    model = sn.load("m")
    expected = sn.Autoencoder((3, 2), tied=True, noise=0.01, patience=None, epochs=1)
    assert model.estimator_.get_params() == expected.get_params()
    assert model.feature_names_ == ["c", "d"]
    assert model.estimator_.history_[0]["validation_score"] < 0


def test_words(run, table):
    run("train word2vec text.txt text.txt -o m --dim 8")
    vectors = sn.load("m").vectors_
    vectors.save_word2vec("vectors.txt")
    expected = vectors.most_similar(["a0", "a1"], "b0", n=3)
    for model in ("m", "vectors.txt"):
        found = table(f"similar {model} a0 a1 --minus b0 -n 3")
        assert found.key.tolist() == [key for key, _ in expected]
    Path("lines.txt").write_text("a0 a1\n\nb0\n")
    means = vectors.mean_vectors(["a0 a1", "", "b0"])
    np.testing.assert_array_equal(table("transform m lines.txt").astype("f4"), means)
    Path("posts.csv").write_text('no,text\n007,"A, b!"\n')
    sn.Vectors(["a", "b"], [[1], [2]]).save("v")
    assert run("transform v posts.csv --column text --clean --keep no") == "no\tcode0\n007\t1.5\n"
    Path("pairs.csv").write_text("a0,a1,9\na0,b1,1\n")
    Path("questions").write_text(": one\na0 a1 b0 b1\n")
    assert table("evaluate m pairs.csv").value.tolist() == [1, 1, 1]
    assert table("evaluate m questions").measure.tolist() == ["accuracy", "coverage"]


def test_recommenders(run, table, fail):
    run("train als plays.csv -o m --dim 4 --value value")
    model = sn.load("m")
    assert table("recommend m -n 2").item.tolist() == model.recommend(n=2).items.tolist()
    np.testing.assert_allclose(
        table("predict m plays.csv").prediction, model.predict("plays.csv"), 1e-6
    )
    assert table("evaluate m plays.csv --metric map@3").measure.tolist() == ["map@3"]
    Path("names.tsv").write_text("id\tname\n" + "".join(f"{i}\tBand {i}\n" for i in range(40)))
    found = table("recommend m --names names.tsv -n 3 --exclude 8 --history", "band 4")
    expected = model.recommend(history=[4], exclude=[8], n=3).items
    assert found.name.tolist() == [f"Band {item}" for item in expected]
    assert "unknown: [999]" in fail("recommend m 999")
    assert len(table("recommend m 999 --unknown popular")) == 10
    assert "ids are integers" in fail("recommend m ann")
    assert "--keep is not for" in fail("predict m names.tsv --keep name")
    Path("numbers.csv").write_text("id,name\n1,one\n2,1\n")
    assert "may be id:1 or id:2" in fail("similar m 1 --names numbers.csv")
    assert table("similar m id:2 --names numbers.csv").key[0] == model.similar_items(2)[0][0]
    assert "Did you mean 'Band 4'" in fail("similar m Band4 --names names.tsv")


def test_ids_that_look_like_integers_stay_the_models_strings(run, table):
    Path("ratings.csv").write_text("user,item,rating\nann,7,5\n1,007,1\n1,7,5\n")
    Path("pairs.csv").write_text("user,item\n1,7\n")
    run("train matrix-factorization ratings.csv -o m")
    assert table("predict m pairs.csv").prediction[0] == pytest.approx(
        sn.load("m").predict("1", "7")[0]
    )


@pytest.mark.parametrize("data", ["rows.csv --target kind", "rows.svm"])
def test_linear_models(run, table, data):
    run(f"train logistic-regression {data} -o m")
    model, path = sn.LogisticRegression().fit(X, Y), data.split()[0]
    found = table(f"predict m {path} --proba")
    assert found.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(X), atol=1e-3)
    assert table(f"evaluate m {path}").value[0] == pytest.approx(model.score(X, Y), abs=1e-5)


def test_columns_are_kept_beside_the_results(run, table):
    run("train kmeans rows.csv -o m")
    for command in ("predict", "transform"):
        assert table(f"{command} m rows.csv --keep KIND").kind.tolist() == Y.tolist()


def test_large_ids_are_not_rounded(fail):
    sn.Vectors([1, 2**60 + 1], np.ones((2, 1))).save("v")
    assert "too large" in fail("similar v 1 -o a.npy")


def test_svmlight_files_agree_on_their_columns(run, table):
    Path("train").write_text("1 0:5\n-1 1:5\n1 2:5\n")
    Path("test").write_bytes(b"\xef\xbb\xbf-1 1:5\r\n1 2:5 9:1\r\n")
    run("train linear-svm train -o m")
    assert table("predict m test").prediction.tolist() == [-1, 1]


def test_every_output_format_holds_the_same(run, table):
    run("train pca rows.npy -o m")
    codes = sn.load("m").transform(X)
    readers = {
        "a.npy": np.load,
        "a.csv.gz": pd.read_csv,
        "a.parquet": pd.read_parquet,
        "a.jsonl": lambda path: pd.read_json(path, lines=True),
    }
    for path, read in readers.items():
        assert run(f"transform m rows.npy -o {path}") == ""
        np.testing.assert_allclose(read(path), codes, rtol=1e-6)
    np.testing.assert_allclose(table("transform m rows.svm"), codes, atol=1e-3)


def test_text_stays_text(run, table):
    keys = ["x", "=1+1", "@a", "-a", "-1", 'tab\t"quote"\nline']
    sn.Vectors(keys, np.ones((6, 1))).save("m")
    assert table("similar m x").key.tolist() == ["'=1+1", "'@a", "'-a", *keys[4:]]
    lines = run("similar m x --format jsonl").splitlines()
    assert [json.loads(line)["key"] for line in lines] == keys[1:]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train als missing.csv -o old", "missing.csv"),
        ("train als plays.csv -o old --dim 0", "--dim': it must be an integer"),
        ("train als plays.csv -o old --dims 3", "--dims"),
        ("train als plays.csv -o plays.csv", "also an input"),
        ("train als plays.csv -o old --user who", "'who' is not the name"),
        ("train lsa plays.csv -o old", "no model 'lsa'"),
        ("train word2vec text.txt -o no/folder --epochs 1000000000", "no folder"),
        ("train word2vec text.txt -o . --epochs 1000000000", "not a regular file"),
        ("train word2vec text.txt -o old --learning-rate 1e9", "diverged"),
        ("train perceptron rows.csv -o old", "with --target, among"),
        ("train perceptron rows.npy -o old", "no column to predict"),
        ("train kmeans rows.npy -o old --drop a", "is for tables"),
        ("predict rows.csv rows.csv -o old", "not a saved shallownet model"),
        ("predict v rows.csv -o old", "cannot predict"),
        ("transform v rows.csv -o old", "--column"),
        ("train perceptron rows.csv --target a -o old", "amounts, not classes"),
        ("recommend v -o old", "cannot recommend"),
        ("similar v b -o old", "does not know 'b'"),
        ("similar v a --format npy -o old", "holds text"),
        ("similar v a -o v", "also an input"),
    ],
)
def test_an_error_is_one_line_and_damages_nothing(fail, line, message):
    Path("old").write_text("earlier")
    sn.Vectors(["a", "c"], np.ones((2, 1))).save("v")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in fail(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_closed_pipe_is_quiet():
    sn.Vectors(range(50_000), np.ones((50_000, 1))).save("v")
    line = f"'{sys.executable}' -m shallownet similar v 0 -n 50000 | head -1"
    result = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("key\tcosine\n", "")


def test_a_neighbour_query_imports_nothing_slow():
    sn.Vectors(["a", "b"], np.ones((2, 1))).save("v")
    result = run_python(
        "import sys; from shallownet.cli.main import main; main(['similar', 'v', 'a'])\n"
        "print(sorted({'pandas', 'pyarrow', 'scipy', 'sklearn'} & sys.modules.keys()))"
    )
    assert result.stdout == "key\tcosine\nb\t1.0\n[]\n"


def test_the_demo_shows_what_was_learned(run):
    shown = run("demo")
    assert re.search(r"near exception: .*(raise|except|handle)", shown)
    assert "on one code: 100%" in shown

"""Raw tables, as users save them, to numbers and to predictions."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import shallownet as sn

CLEAN = "size,cost,kind\n1.5,1200,a b\n,30,NA\n-2.25,4,007\n"
EXPECTED = {"size": [1.5, np.nan, -2.25], "cost": [1200, 30, 4], "kind": ["a b", "NA", "007"]}


def read(tmp_path, text, name="table.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return sn.read_table(tmp_path / name, **options).to_pydict()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        "\ufeff" + CLEAN.replace("\n", "\r\n").strip(),
        "Sales in May,,\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Sales in May\n" + CLEAN,
        CLEAN.replace("-2.25", "2.25-"),
        CLEAN.replace("\n,", "\nN/A,"),
        CLEAN.replace("\n,", "\n?,").replace("1200", '"$1,200"').replace("-2.25", "(2.25)"),
        CLEAN.replace("1.5", "150%").replace("1200", "1 200").replace("-2", "\u22122"),
    ],
)
def test_every_way_of_saving_reads_alike(tmp_path, text):
    np.testing.assert_equal(read(tmp_path, text), EXPECTED)


def test_text_that_only_resembles_numbers_changes_none(tmp_path):
    table = read(tmp_path, "ratio\tsizes\ttall\n0.125\t8,10\t5'11\n1.250\tL\t6'1\n2.375\tS\t3 4\n")
    assert (table["ratio"], table["tall"]) == ([0.125, 1.25, 2.375], ["5'11", "6'1", "3 4"])


def test_other_formats_read_alike(tmp_path):
    frame = pd.DataFrame(EXPECTED)
    lines = frame.to_json(orient="records", lines=True).encode()
    for name, content in (
        ("a.parquet", frame.to_parquet()),
        ("a.jsonl.gz", gzip.compress(lines)),
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
    ):
        np.testing.assert_equal(read(tmp_path, content, name), EXPECTED)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,a\n3,4,b\n", ["0", "1", "2"], 2),
        ("1,?,a\n3,4,b\n5,6,a\n", ["0", "1", "2"], 3),
        ("0,1,label\n3,4,b\n5,6,a\n", ["0", "1", "label"], 2),
        ("0,1,5\n1,3,7\n", ["0", "1", "2"], 2),
        ("0,1,a\n1,3,a\n", ["0", "1", "2"], 2),
        ("0,1,2\n1,3,7\n", ["0", "1", "2"], 1),
        ("2023,2024,total\n3,4,7\n", ["2023", "2024", "total"], 1),
        ("red,big\nblue,big\nred,small\n", ["0", "1"], 3),
        ("colour,size\nblue,big\nred,small\n", ["colour", "size"], 2),
        (",x\n0,5\n1,6\n", ["Unnamed: 0", "x"], 2),
        ("x\n1\n2\n", ["x"], 2),
        ("x,y\n1,\n2,\n3,\n", ["x", "y"], 3),
        ("1,,\n2,3,4\n", ["0", "1", "2"], 2),
        ("name,2019,2020\na,1,2\nb,3,4\n", ["name", "2019", "2020"], 2),
        ("1\n2\n", ["0"], 2),
        ('x,tags\n1,"a;b"\n2,"c;d"\n3,"e;f"\n', ["x", "tags"], 3),
    ],
)
def test_a_header_is_told_from_data(tmp_path, text, names, rows):
    table = read(tmp_path, text)
    assert (list(table), len(table[names[0]])) == (names, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "empty"),
        ("a,a\n1,2\n", "two columns are called 'a'"),
        ("a,b\n1,2\n3,4\n5,6x\n", "'b' holds numbers, but row 3 of the data has '6x'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Expected 2 columns"),
        ('a,b\n1,"1,250"\n', "decimals or thousands"),
        ("a\tb\n1\t950\n2\t1.020\n3\t13.883\n4\t2.000\n", "decimals or thousands"),
        ("a,b,c\n1,2,3,\n4,5,6,\n", "line 1 does not match"),
        ('a,b\n1,x\n2,"y\n3,z\n', "never closed"),
    ],
)
def test_what_is_doubtful_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        read(tmp_path, text)


@given(st.lists(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1, max_size=9))
def test_what_pandas_writes_comes_back(tmp_path, rows):
    frame = pd.DataFrame(rows, columns=list("abc"))
    assert read(tmp_path, frame.to_csv(index=False)) == frame.to_dict("list")


@pytest.mark.parametrize(
    "text", ["7,NA\n8,9\n", "url,title,movieId\nx,NA,7\ny,9,8\n", "no\tband\n7.0\tNA\n8.0\t9\n"]
)
def test_names_are_found_beside_their_ids(tmp_path, text):
    (tmp_path / "names").write_text(text)
    assert sn.read_names(tmp_path / "names") == {7: "NA", 8: "9"}


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    area, town = rng.uniform(20, 200, 300), rng.choice(["north", "south", "7"], 300)
    price = 3 * area + 100 * (town == "south")
    return pd.DataFrame({"Id": range(300), "town": town, "area": area, "price": price})


def test_a_file_and_any_frame_give_one_model(houses, tmp_path):
    houses.to_csv(tmp_path / "houses.csv")
    for table in (tmp_path / "houses.csv", houses, pl.from_pandas(houses)):
        estimator = sn.LinearRegression()
        model = sn.TableModel(estimator, "price").fit(table)
        assert model.feature_names_ == ["area", "town=7", "town=north", "town=south"]
        assert "Id" in model.unused_
        np.testing.assert_allclose(model.predict(table), houses.price, atol=0.01)
        assert model.score(table) > 0.9999
        assert not estimator._fitted_attributes()


def test_booleans_and_dates_agree_between_a_frame_and_its_file(tmp_path):
    frame = pd.DataFrame(
        {"day": pd.to_datetime(["2020-01-01", "2020-01-02"] * 5)}, np.arange(10) / 3
    )
    frame["late"] = frame.day > frame.day.min()
    frame.to_csv(path := tmp_path / "days.csv", index=False)
    for train, test in ((frame, path), (path, frame)):
        model = sn.TableModel(sn.LogisticRegression(), "late").fit(train)
        assert model.feature_names_ == ["day=2020-01-01", "day=2020-01-02"]
        assert (model.predict(test).tolist(), model.score(test)) == (frame.late.tolist(), 1)


def test_a_header_of_numbers_is_known_from_training(tmp_path):
    (path := tmp_path / "a.csv").write_text("10,50,20\n1,2,3\n4,5,7\n")
    model = sn.TableModel(sn.LinearRegression(), 20, header=True).fit(path)
    np.testing.assert_allclose(model.set_params(header=None).predict(path), [3, 7], 1e-4)


def test_later_tables_are_prepared_as_the_first_was(houses, tmp_path):
    sn.TableModel(sn.LinearRegression(), "price").fit(houses).save(tmp_path / "model")
    model = sn.load(tmp_path / "model")
    (tmp_path / "new.csv").write_text("AREA;Town\n10,5;7\n;7\n")
    np.testing.assert_allclose(
        model.predict(tmp_path / "new.csv"), [31.5, 3 * houses.area.mean()], atol=0.01
    )
    assert model.prepare(houses.assign(town="NORTH\xa0"))[0][:, 2].all()
    assert model.prepare(houses.assign(town="west"))[0][:, 1:].sum() == 0
    with pytest.raises(ValueError, match="no column 'area'"):
        model.predict(houses.drop(columns="area"))
    with pytest.raises(ValueError, match="'area' must hold numbers"):
        model.predict(houses.assign(area="big"))


def test_labels_keep_their_spelling_and_need_no_header(tmp_path):
    (tmp_path / "train").write_text("007,1\n007,2\n7,8\n7,9\n")
    (tmp_path / "test").write_text("7,8\n7,9\n")
    (tmp_path / "new").write_text("0\n10\n")
    model = sn.TableModel(sn.LogisticRegression(), 0).fit(tmp_path / "train")
    assert model.score(tmp_path / "test") == 1
    assert model.predict(tmp_path / "new").tolist() == ["007", "7"]


def test_options_and_many_categories(houses):
    houses["zip"] = np.arange(300) % 100
    model = sn.TableModel(sn.PCA(), drop=["price"], text=["zip"], standardize=True).fit(houses)
    X, _ = model.prepare(houses)
    assert sparse.issparse(X)
    assert X.shape == (300, 104)
    assert X[:, [0]].toarray().std() == pytest.approx(1)
    assert model.transform(houses).shape == (300, 2)


def test_a_missing_target_is_named(houses):
    with pytest.raises(ValueError, match="target=, among"):
        sn.TableModel(sn.LinearRegression()).fit(houses)
    houses.loc[4, ["price", "town"]] = None
    for estimator, target in ((sn.LinearRegression(), "price"), (sn.Perceptron(), "town")):
        with pytest.raises(ValueError, match=f"row 5 of the data has no '{target}'"):
            sn.TableModel(estimator, target).fit(houses)

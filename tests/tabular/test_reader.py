import bz2
import gzip
import lzma

import pandas as pd
import pytest

import shallownet as sn

TABLE = "1,10,4.5,900\n1,20,0,800\n2,10,3,700\n"
HEADER = "userId,movieId,rating,timestamp\n"
COLUMNS = [[1, 1, 2], [10, 20, 10], [4.5, 0, 3], [900, 800, 700]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        data = sn.Interactions.read(tmp_path / name, **options)
        columns = (data.users, data.items, data.values, data.times)
        return [column.tolist() for column in columns if column is not None]

    return read


@pytest.mark.parametrize("separator", [",", "\t", "::", ";", "|", " ", "   ", ", "])
@pytest.mark.parametrize(
    "layout",
    [
        TABLE,
        HEADER + TABLE,
        HEADER.upper() + TABLE.rstrip(),
        "\ufeff" + (HEADER + TABLE).replace("\n", "\r\n"),
        (HEADER + TABLE).replace("\n", "\r"),
        "\n \n" + (HEADER + TABLE).replace("\n", "\n\n,,,\n  \n"),
        "My ratings of 2024\n\n" + HEADER + TABLE,
        "Ratings,,,\nExported,2024-05-01,,\n" + HEADER + TABLE,
        "# a comment\n" + TABLE,
        (HEADER + TABLE).replace("\n", ",\n"),
    ],
)
def test_files_as_people_save_them(read, separator, layout):
    assert read(layout.replace(",", separator)) == COLUMNS


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, module):
    assert read(module.compress(TABLE.encode()), f"data.{suffix}") == COLUMNS


def test_what_pandas_writes(read):
    frame = pd.DataFrame(dict(zip(["user", "item", "rating", "time"], COLUMNS, strict=True)))
    assert read(frame.to_csv()) == read(frame.to_csv(quoting=1, index=False)) == COLUMNS
    assert read(frame.iloc[:, ::-1].to_parquet()) == COLUMNS
    assert read(gzip.compress(frame.to_parquet()), "data.parquet.gz") == COLUMNS
    assert read(frame.to_parquet(), id_type=str)[0] == ["1", "1", "2"]


def test_ids_are_kept_exactly(read):
    assert read('007,NA\n7,"a, b"\n') == [["007", "7"], ["NA", "a, b"]]
    assert read(f"-1,{2**64 - 1}\n{2**63 - 1},0\n") == [[-1, 2**63 - 1], [2**64 - 1, 0]]
    assert read("1,2\n" * 20_000 + "0x1,1e3\n")[0][-2:] == ["1", "0x1"]
    assert read("1,2\n", id_type=str) == [["1"], ["2"]]


def test_a_header_is_told_from_an_entry(read):
    assert read("who,what\n1,2\n") == read("1,2\n") == [[1], [2]]
    assert read("customer,sku\nann,tea\n") == read("ann,tea\n") == [["ann"], ["tea"]]
    assert read("who,what\nann,tea\n", header=True) == [["ann"], ["tea"]]
    assert read("who,what\nann,tea\n", user="what", item="who") == [["tea"], ["ann"]]
    assert read("ann,book\nbo,tea\n") == [["ann", "bo"], ["book", "tea"]]
    assert read("user,item\nann,tea\n", header=False)[0] == ["user", "ann"]


def test_the_caller_names_the_separator_and_the_columns(read):
    text = "n~~what~~who~~year\n5~~tea~~ann~~1\n"
    assert read(text, separator="~~", user="who", item=1, value="n") == [["ann"], ["tea"], [5]]
    assert read(HEADER + TABLE, value=None, time=None) == COLUMNS[:2]
    assert read("é;x\n".encode("cp1252"), encoding="cp1252") == [["é"], ["x"]]


def test_decimal_commas(read):
    assert read(TABLE.replace(",", ";").replace(".", ",")) == COLUMNS
    assert read("1;2;1,250\n", decimal=",")[2] == [1.25]
    assert read("1;2;1,250\n", decimal=".")[2] == read("1;2;1.250\n", decimal=",")[2] == [1250]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "empty below its header"),
        ("one\ntwo\n", "no separator"),
        (TABLE + "3,30\n", "Expected 4 columns"),
        ("3,30\n" + TABLE, "line 1 does not match"),
        (TABLE + "3,30,,5\n", "row 4 of the data has no value"),
        (TABLE + ",30,1,5\n", "row 4 of the data has no user"),
        (TABLE + "3,30,good,5\n", "not a number.*good"),
        (TABLE + "3,30,nan,5\n", "finite"),
        ("1;2;1,250\n", "decimals or thousands"),
        ("1;2;1.250\n1;3;7\n", "decimals or thousands"),
        ("user,item,grade\n1,3,5\n2,4,n/a\n", "row 2 of the data is not a number"),
        (b"caf\xe9,1\n", "not utf-8 text at byte 3"),
        (b"PAR1\x15\x00 cut short", "Parquet"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=f"bad.csv.*{message}"):
        read(content, "bad.csv")


def test_columns_without_a_known_name(read):
    assert (
        read("1,2,1700000000\n")
        == read("user,item,at\n1,2,1700000000\n")
        == [[1], [2], [17 * 10**8]]
    )
    assert str(read("1,2,2024-01-31\n")[2][0]) == "2024-01-31 00:00:00"
    assert read("user,item,clicked\n1,2,True\n1,3,FALSE\n")[2] == [1, 0]
    assert read("user,item,2024\n1.0,2,3\n") == [[1], [2], [3]]
    assert read("id,cust,prod,rating\n9,1,2,3\n") == [[1], [2], [3]]
    assert read("id,rating,user_id,restaurant_id\n9,3,1,2\n") == [[1], [2], [3]]


def test_unreadable_times_are_reported_when_needed(read, tmp_path):
    assert read("user,item,date\n1,2,01/02/2024\n") == [[1], [2]]
    with pytest.raises(ValueError, match=r"no times.*01/02/2024"):
        sn.Interactions.read(tmp_path / "data").split_by_time()


def test_an_id_may_be_spelled_like_a_column(tmp_path):
    (path := tmp_path / "ratings.csv").write_text("user,item,rating\nann,user,4\nitem,tea,2\n")
    assert sn.Interactions.read(path).items.tolist() == ["user", "tea"]

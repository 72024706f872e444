"""CSV and LIBSVM files, as people save them."""

import numpy as np
import pytest

import leanboost as lb
import leanboost.xgboost as xgb


@pytest.fixture
def read(tmp_path):
    def read(text, options):
        (tmp_path / "rows").write_bytes(text.encode())
        return xgb.DMatrix(f"{tmp_path}/rows{options}")

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1,2,NA\n0,4,5\n", "label_column=0"),
        ('\ufeff"1","2",""\r\n"0","4","5"\r\n\r\n', "label_column=0"),
        ("2;nan;1\n4;5;0", "label_column=2&delimiter=;"),
        ("1\t2\t\n0\t4\t5\n", "delimiter=%09&label_column=0#cache"),
        ("1, 2, NA\n0, 4, 5\n", "label_column=0"),
        ('a,"sold, or not",b\n2,1,\n4,0,5\n', "label_column=sold, or not"),
        ("y,2019,2020\n1,2,\n0,4,5\n", "label_column=0&header=true"),
    ],
)
def test_a_csv_file_is_read_however_it_was_written(read, text, options):
    data = read(text, f"?format=csv&{options}")
    np.testing.assert_array_equal(data.get_data(), [[2, np.nan], [4, 5]])
    assert list(data.get_label()) == [1, 0]


def test_a_header_names_the_features(read):
    data = read("y,w,größe\n1,2,3\n0,4,5\n", "?format=csv&label_column=0&weight_column=w")
    assert (data.feature_names, list(data.get_weight())) == (["größe"], [2, 4])


def test_libsvm_has_weights_queries_and_any_order(read):
    text = "# rows\n+1:2 qid:7 3:.5 1:-1e1 # first\r\n\n-1:2 qid:7\t2:4\n"
    for mode, first in [("", 1), ("&indexing_mode=1", 0), ("&indexing_mode=-1", 0)]:
        data = read(text, f"?format=libsvm{mode}")
        np.testing.assert_array_equal(
            data.get_data().toarray()[:, first:], [[-10, 0, 0.5], [0, 4, 0]]
        )
        fields = data.get_label(), data.get_weight(), data.get_group()
        assert list(map(list, fields)) == [[1, -1], [2, 2], [2]]


def test_a_long_libsvm_file_is_read_in_order(read):
    lines = [f"{row} {row % 7}:{row / 8}\n" for row in range(200_000)]
    data = read("".join(lines), "")
    np.testing.assert_array_equal(data.get_data().data, np.arange(200_000) / 8)
    with pytest.raises(lb.InvalidArgumentError, match="line 200001, 'x'"):
        read("".join(lines) + "x", "")


def test_a_test_file_may_lack_the_last_features(read):
    train = read("0 0:1\n0 0:2\n5 0:1 2:1\n9 0:2 2:3\n" * 5, "?format=libsvm")
    test, log = read("0 0:1\n0 0:2\n", "?format=libsvm"), {}
    model = xgb.train({}, train, 5, [(test, "test")], evals_result=log, verbose_eval=False)
    predictions = model.predict(test)
    np.testing.assert_array_equal(predictions, model.predict(train)[:2])
    assert log["test"]["rmse"][-1] == pytest.approx(np.sqrt(np.mean(predictions**2)))
    assert model.predict(test, pred_contribs=True).shape == (2, 4)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("1,2\n", "?format=csv&label=0", "'label' is not an option"),
        ("1,2\n", "?format=csv&indexing_mode=1", "not an option"),
        ("1,2\n", "?format=tsv", "csv or libsvm"),
        ("1,2\n", "?format=csv&label_column=2", "no column 2"),
        ("1;2\n", "?format=csv", "delimiter"),
        ("y,2019\n1,2\n", "?format=csv", "header=true"),
        ('"","y"\n"1",2\n', "?format=csv", "row.names = FALSE"),
        (",0,1\n0,5,6\n", "?format=csv", "counts from 0"),
        ("1,5;2,5\n", "?format=csv", "delimiter"),
        ("1,2\n1,two\n", "?format=csv", "'two'"),
        ("1,2\n1\n", "?format=csv", "Expected 2 columns"),
        ("", "?format=csv", "empty"),
        ("1,2\n", "", "format=csv"),
        ("1 0:1 0:2\n", "?format=libsvm", "twice"),
        ("1 0:1\n", "?format=libsvm&indexing_mode=1", "index 0"),
        ("1:2 0:1\n1 0:1\n", "?format=libsvm", "only some rows have a weight"),
        ("1 99999999:1\n", "?format=libsvm", "column from 0"),
    ],
)
def test_what_cannot_be_read_is_an_error(read, text, options, cause):
    with pytest.raises(lb.InvalidArgumentError, match=cause):
        read(text, options)


def test_a_blank_line_is_the_missing_cell_of_a_single_column(read):
    assert read("a\n1\n\n3\n", "?format=csv").num_row() == 3

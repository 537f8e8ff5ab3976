"""Every container gives the answer that plain NumPy arrays give, and is left as it was."""

import array
from collections import deque
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import cutline as cl

Y = [0, 1, 0, 1, 1, 0, 0, 1]
# Sixteenths are exact in every float type.
P = [own / 16 for own in (1, 13, 8, 8, 5, 3, 11, 15)]
TEXT = ["bad" if own else "good" for own in Y]
TOPICS = [0, 1, 2, 2, 1, 0]
SHARES = np.array([[4, 3, 1], [1, 5, 2], [3, 1, 4], [4, 2, 2], [2, 2, 4], [6, 1, 1]]) / 8
MARKS = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0], [1, 1, 1], [0, 1, 1], [1, 0, 0]])


def metrics(*arguments, **options):
    return cl.evaluate(*arguments, **options).to_dict()["metrics"]


def read_only(values):
    values = np.array(values)
    values.flags.writeable = False
    return values


def tensor(values, dtype=None, **options):
    torch = pytest.importorskip("torch")
    return torch.tensor(values, dtype=dtype and getattr(torch, dtype), **options)


ANY_VALUES = {
    "list": list,
    "tuple": tuple,
    "deque": deque,
    "iterator": iter,
    "nested list": lambda values: [[own] for own in values],
    "NumPy scalars": lambda values: list(np.array(values)),
    "read-only": read_only,
    "strided": lambda values: np.repeat(values, 3)[::3],
    "backwards": lambda values: np.array(values[::-1])[::-1],
    "big-endian": lambda values: np.array(values, np.array(values).dtype.newbyteorder(">")),
    "unaligned": lambda values: np.rec.fromarrays([np.zeros(len(values), "i1"), values]).f1,
    "masked": np.ma.array,
    "one column": lambda values: np.array(values)[:, None],
    "object": lambda values: np.array(values, object),
    "pandas": lambda values: pd.Series(values, index=range(50, 50 - len(values), -1)),
    "pandas object": lambda values: pd.Series(values, dtype=object),
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas arrow": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categorical": lambda values: pd.Series(values, dtype="category"),
    "pandas bare categorical": pd.Categorical,
    "pandas array": pd.array,
    "pandas index": pd.Index,
    "pandas sparse": lambda values: pd.Series(pd.arrays.SparseArray(values)),
    "pandas frame": lambda values: pd.DataFrame({"only": values}),
    "polars": pl.Series,
    "polars chunks": lambda values: pl.Series(values)[:3].append(pl.Series(values)[3:]),
    "polars frame": lambda values: pl.DataFrame({"only": values}),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:3], values[3:]]),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
}


@pytest.mark.parametrize("name", ANY_VALUES)
def test_numbers_in_any_container(name):
    hold, weights = ANY_VALUES[name], [1, 2, 3, 1, 0, 2, 1, 4]
    assert metrics(hold(Y), hold(P), weight=hold(weights)) == metrics(np.array(Y), np.array(P), weight=weights)
    assert cl.roc_auc(hold([bool(own) for own in Y]), hold(P)) == 25 / 32


# Nested lists of text are lists of tags.
@pytest.mark.parametrize("name", [name for name in ANY_VALUES if name != "nested list"])
def test_text_in_any_container(name):
    assert metrics(ANY_VALUES[name](TEXT), P, positive="bad") == metrics(Y, P)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(TEXT, "S"),
        np.array(TEXT, "T"),
        pl.Series(TEXT, dtype=pl.Categorical),
        pl.Series(TEXT, dtype=pl.Enum(["unused", "good", "bad"])),
        pl.Series(TEXT).cast(pl.Binary),
        pd.Series(pd.Categorical(TEXT, ["unused", "good", "bad"])),
        pa.array(TEXT, pa.large_string()),
    ],
    ids=lambda labels: str(getattr(labels, "dtype", "arrow")),
)
def test_other_text_types(labels):
    assert metrics(labels, P, positive="bad") == metrics(Y, P)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "u8", "f2", "f4", "g"])
def test_any_numpy_type(dtype):
    scores = np.array(P) * 16 if dtype != "?" else np.array(P) > 0.4
    cut, labels = 8 if dtype != "?" else 1, np.array(Y, dtype)
    assert metrics(labels, scores.astype(dtype), threshold=cut) == metrics(Y, scores.astype(float), threshold=cut)


@pytest.mark.parametrize("dtype", ["i1", "u1", "u4", "i8"])
def test_integer_scores_at_the_ends_of_their_type(dtype):
    scores = np.array([np.iinfo(dtype).min + (dtype == "i8"), np.iinfo(dtype).max - 1, np.iinfo(dtype).max], dtype)
    assert cl.roc_auc([0, 0, 1], scores) == 1
    assert cl.roc_auc([0, 0, 1], scores, lower_is_positive=True) == 0


@pytest.mark.parametrize(
    "scores",
    [array.array("d", P), [Decimal(own) for own in P], pl.Series(P).cast(pl.Decimal(8, 4)), [str(own) for own in P]],
    ids=["array", "decimal", "polars decimal", "text"],
)
def test_other_number_types(scores):
    assert metrics(Y, scores) == metrics(Y, P)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_tensors_that_need_a_gradient(dtype):
    assert metrics(tensor(Y), tensor(P, dtype, requires_grad=True)) == metrics(Y, P)
    assert metrics(tensor(TOPICS), tensor(SHARES, dtype, requires_grad=True)) == metrics(TOPICS, SHARES)
    assert cl.confusion([1, 0], tensor([0.7, 0.1], dtype), threshold=0.7).tp == 1


def test_lists_of_tensors():
    assert metrics(list(tensor(Y)), list(tensor(P, requires_grad=True))) == metrics(Y, P)
    assert metrics(TOPICS, list(tensor(SHARES, requires_grad=True))) == metrics(TOPICS, SHARES)


MATRICES = {
    "lists": np.ndarray.tolist,
    "list of rows": list,
    "column-major": np.asfortranarray,
    "read-only": read_only,
    "strided": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "object": lambda values: values.astype(object),
    "masked": np.ma.array,
    "pandas": pd.DataFrame,
    "pandas of rows": lambda values: pd.Series(list(values)),
    "polars": pl.DataFrame,
    "polars arrays": pl.Series,
    "polars lists": lambda values: pl.Series(values.tolist()),
    "arrow lists": lambda values: pa.array(values.tolist()),
    "sparse": sparse.csr_array,
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_score_matrix_in_any_container(name):
    assert metrics(TOPICS, MATRICES[name](SHARES)) == metrics(TOPICS, SHARES)


@pytest.mark.parametrize(
    "hold", [np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.csr_matrix, sparse.coo_array, np.bool_, np.float32]
)
def test_a_label_matrix_in_any_container(hold):
    assert metrics(hold(MARKS), SHARES) == metrics(MARKS, SHARES)


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array, lambda rows: [set(row) for row in rows]])
@pytest.mark.parametrize("names", [["a", "b", "c"], [10, 20, 30]])
def test_lists_of_tags(hold, names):
    tags = [[name for name, marked in zip(names, row, strict=True) if marked] for row in MARKS]
    assert metrics(hold(tags), SHARES, classes=names) == metrics(MARKS, SHARES)


@pytest.mark.parametrize("tags", [[["a"], ["b"], ["c"]] * 2, [["a", "b"], ["b", "c"]] * 3])
def test_lists_of_tags_that_happen_to_be_of_one_length(tags):
    names = sorted({tag for row in tags for tag in row})
    marks = np.array([[name in row for name in names] for row in tags])
    assert metrics(tags, SHARES, classes=names) == metrics(marks, SHARES)


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_any_frame(hold):
    jobs = list("xyxyxyxy")
    frame = hold({"status": TEXT, "p": P, "job": jobs})
    got = cl.evaluate("status", "p", data=frame, positive="bad", by="job").to_dict()
    assert got == cl.evaluate(TEXT, P, positive="bad", by={"job": jobs}).to_dict()


@pytest.mark.parametrize("name", [name for name in ANY_VALUES if name not in ("big-endian", "unaligned")])
@pytest.mark.parametrize("role", ["label", "score"])
def test_a_missing_value_in_any_container_names_its_row(name, role):
    def given():
        own = {"label": list(Y), "score": list(P)}
        own[role][2] = None
        return own | {role: ANY_VALUES[name](own[role])}

    with pytest.raises(cl.InputError, match="1 missing value, at row 2"):
        cl.evaluate(**given())
    assert metrics(**given(), drop_missing=True) == metrics(Y[:2] + Y[3:], P[:2] + P[3:])


def test_a_masked_value_is_missing_whatever_lies_under_it():
    scores = np.ma.array([*P, np.inf], mask=[False] * 8 + [True])
    assert metrics([*Y, 1], scores, drop_missing=True) == metrics(Y, P)
    with pytest.raises(cl.InputError, match="missing value"):
        cl.roc_auc(np.array([*Y, 1]), scores)


def test_differing_indexes_and_lengths_are_refused():
    with pytest.raises(cl.InputError, match="different pandas indexes"):
        cl.evaluate(pd.Series(Y), pd.Series(P)[::-1])
    with pytest.raises(cl.InputError, match="different pandas indexes"):
        cl.evaluate("y", pd.Series(P)[::-1], data=pd.DataFrame({"y": Y}))
    with pytest.raises(cl.InputError, match="one length"):
        cl.evaluate(Y, P, weight=[1])


@pytest.mark.parametrize(
    "scores",
    [
        *(0.5, np.float64(0.5), set(P), np.zeros((8, 2, 2)), np.zeros((8, 0)), np.array(P) * 1j, np.zeros(8, "m8[s]")),
        *([object()] * 8, [{"a": 1}] * 8, [[0.1], [0.2, 0.3]] * 4, [2**70, 1] * 4, [1j] * 8, np.ma.array([])),
        *(pl.col("p"), pa.scalar(1), pl.Series([{"a": 1}] * 8), pd.Series(pd.date_range("2024", periods=8)), {}),
    ],
    ids=lambda own: type(own).__name__,
)
def test_what_is_no_column_of_scores_is_refused(scores):
    with pytest.raises(cl.InputError):
        cl.evaluate(Y, scores)


@pytest.mark.parametrize("frame", [np.zeros((3, 2)), 5, [], pd.DataFrame([[1, 0.5, 0.1]], columns=["y", "p", "p"])])
def test_what_is_no_table_is_refused(frame):
    with pytest.raises(cl.InputError):
        cl.evaluate("y", "p", data=frame)


@pytest.mark.parametrize("rows", [50, 300_000])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_inputs_are_never_modified(rows, dtype):
    random = np.random.default_rng(0)
    given = random.random(rows) < 0.1, random.normal(0, 100, rows).astype(dtype), random.random(rows)
    copies = [own.copy() for own in given]
    y, scores, weights = given
    cl.roc_auc(y, scores)
    cl.average_precision(y, scores, weight=weights, lower_is_positive=True)
    cl.evaluate(y, scores, weight=weights, prevalence=0.01, threshold=0)
    cl.Tally.from_scores(y, scores)
    assert [own.tobytes() for own in given] == [own.tobytes() for own in copies]


def test_a_matrix_of_logits_is_never_modified():
    logits = np.asfortranarray(np.log(SHARES))
    cl.evaluate(TOPICS, logits, logits=True)
    assert np.array_equal(logits, np.log(SHARES))

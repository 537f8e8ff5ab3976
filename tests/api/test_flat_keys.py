"""`to_flat_dict` gives keys that MLflow takes."""

import posixpath
import re

import pytest

import cutline as cl

LABELS, SCORES = [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]
NAMES = [
    *(
        "xgb (depth=3)",
        "xgb [depth=3]",
        "xgb_depth_3",
        "a<1",
        "a>1",
        "c++",
        "c#",
        "fold:1",
        "50%",
        "模型（一）",
        "a\nb",
    ),
    *("/runs/a", "./a", "../a", "a//b", "a/./b", "a. /b", ".", "?", "x" * 300 + "1" + "x" * 300, "x" * 601),
]


def is_taken(key):
    """MLflow's rules for the name of a metric, with those that it adds on Windows."""
    return (
        re.fullmatch(r"[/\w.\- ]{1,250}", key)
        and posixpath.normpath(key) == key
        and not key.startswith(("..", "/"))
        and not any(part.endswith((".", " ")) for part in key.split("/"))
    )


def test_models_of_any_name_keep_keys_of_their_own():
    def flat(names):
        return cl.compare(LABELS, dict.fromkeys(names, SCORES)).to_flat_dict(intervals=True)

    odd, plain = flat(NAMES), flat(map(str, range(len(NAMES))))
    assert [key for key in odd if not is_taken(key)] == []
    assert list(odd.values()) == list(plain.values())


@pytest.mark.parametrize("end", ["", "/", "_"])
def test_prefixes_stay_apart_across_calls(end):
    choice = cl.choose(LABELS, SCORES)
    keys = [key for name in NAMES for key in choice.to_flat_dict(prefix=name + end)]
    assert [key for key in keys if not is_taken(key)] == []
    assert len(set(keys)) == len(NAMES) * len(choice.to_flat_dict())


def test_names_that_mlflow_takes_are_unchanged():
    flat = cl.compare(LABELS, {"org/bert v1.2": SCORES, "模型": SCORES}).to_flat_dict(prefix="test/")
    assert {"test/org/bert v1.2.roc_auc", "test/模型.change_in_roc_auc"} <= flat.keys()

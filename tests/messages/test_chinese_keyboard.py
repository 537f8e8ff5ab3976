"""Options typed with a Chinese keyboard give just what their English twins give."""

import json

import numpy as np
import pytest

import cutline as cl
from cutline.cli import run
from cutline.messages import SHELL, remedy_of, speaking, worded
from cutline.metrics.catalogue import find
from cutline.metrics.chinese_names import NAMES
from cutline.metrics.record import METRICS
from cutline.metrics.titles import metric_title

RANDOM = np.random.default_rng(0)
SCORE = RANDOM.random(400).round(3)
TRUTH = (RANDOM.random(400) < SCORE).astype(int)
ODD = "甲，乙：丙＝丁"
DATA = {
    "y": TRUTH,
    "p": SCORE,
    "q": SCORE**2,
    "日期": np.datetime64("2025-01-01") + RANDOM.integers(0, 59, 400),
    "金额（元）": RANDOM.random(400),
    "组": RANDOM.choice([ODD, "戊"], 400),
    "结果": np.where(TRUTH, "是", "否"),
}


def document(function, **options):
    return function(**{"label": "y", "score": "p", "data": DATA} | options).to_dict()


@pytest.mark.parametrize(
    ("function", "chinese", "english"),
    [
        (cl.choose, {"require": "召回率＞＝９０％"}, {"require": "recall>=90%"}),
        (cl.choose, {"require": "查全率　≥　0。8"}, {"require": "recall ≥ 0.8"}),
        (cl.choose, {"require": "召回率>=0.5，标记数＜＝1，000"}, {"require": ["recall>=0.5", "flagged<=1,000"]}),
        (cl.choose, {"minimize": "假正率", "require": "灵敏度》=0.7"}, {"minimize": "fpr", "require": "recall>=0.7"}),
        (cl.choose, {"per": "组", "require": f"{ODD}：误报率≤0.3"}, {"per": "组", "require": f"{ODD}:fpr≤0.3"}),
        (cl.choose, {"period": "日期：周"}, {"period": "日期:week"}),
        (cl.evaluate, {"metric": "F2 分数、净收益"}, {"metric": ["f2", "net_benefit"]}),
        (cl.evaluate, {"metric": "召回率 at 假正率＜＝10％"}, {"metric": "recall at fpr<=10%"}),
        (cl.evaluate, {"threshold": "３０％", "weight": "金额(元)"}, {"threshold": 0.3, "weight": "金额（元）"}),
        (cl.evaluate, {"by": "组", "reference": f"组＝{ODD}"}, {"by": "组", "reference": ODD}),
        (cl.evaluate, {"label": "结果", "map": ["是＝1", "否＝0"]}, {"label": "结果", "map": ["是=1", "否=0"]}),
        (cl.compare, {"score": ["p", "q"], "match": "假正率＝0.1"}, {"score": ["p", "q"], "match": "fpr=0.1"}),
        (cl.compare, {"score": ["p", "q"], "threshold": "q＝0.2"}, {"score": ["p", "q"], "threshold": "q=0.2"}),
    ],
)
def test_an_option_means_the_same_in_either_width(function, chinese, english):
    assert document(function, **chinese) == document(function, **english)


@pytest.mark.parametrize(
    "typed", ["--confusion＝tp＝40，fp＝10、fn＝２０；tn＝930", "--confusion=真正例=40　误报=10　漏报=20　真负例=930"]
)
def test_ready_counts_on_the_command_line(typed, capsys):
    assert run(["evaluate", typed, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["confusion"] == {"tp": 40, "fp": 10, "fn": 20, "tn": 930}


def test_ways_of_slicing():
    chinese, english = (
        document(cl.evaluate, by=by)["slices"] for by in (["日期：月", "q：Ｑ3"], ["日期:month", "q:q3"])
    )
    assert list(chinese.values()) == list(english.values())


def test_names_that_hold_such_signs_stay_whole():
    data = {"y": [ODD, "戊", "己", ODD], "a，b": [ODD, "戊", "戊", "己"], "a,b": ["戊"] * 4}
    result = cl.evaluate("y", predicted="a，b", data=data, classes=[ODD, "戊", "己"])
    assert result["accuracy"].value == 0.5
    renamed = cl.evaluate("y", predicted="a，b", data=data, map=f"{ODD}=己")
    assert renamed["accuracy"].value == 0.75


def test_one_text_can_list_the_classes():
    scores = [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1]]
    assert cl.evaluate(["猫", "狗", "鸟"], scores, classes=["狗、鸟，猫"])["accuracy"].value == 1


def test_every_metric_answers_to_the_name_that_a_chinese_screen_gives_it():
    assert NAMES.keys() == METRICS.keys()
    names = [*METRICS, "f1_macro", "recall_micro", "roc_auc_weighted", "top_3_accuracy"]
    with speaking("zh"):
        assert [find(worded(metric_title(name), SHELL)).name for name in names] == names


@pytest.mark.parametrize(("yes", "no"), [("是", "否"), ("阳性", "阴性"), ("违约", "未违约"), ("yes", "no")])
def test_yes_and_no_get_a_ready_remedy_and_no_guess(yes, no):
    for labels in ([yes, yes, yes, no], [no, no, no, yes]):
        with pytest.raises(cl.InputError) as raised:
            cl.evaluate(labels, predicted=labels[::-1], task="binary")
        assert remedy_of(raised.value) == {"positive": yes}


def test_a_first_run_reads_chinese_column_names():
    data = {"序号": range(400), "是否会员": TRUTH[::-1], "真实标签": DATA["结果"], "预测概率": SCORE}
    with pytest.raises(cl.InputError) as raised:
        cl.evaluate(data=data)
    assert remedy_of(raised.value) == {"label": "真实标签", "score": "预测概率", "positive": "是"}

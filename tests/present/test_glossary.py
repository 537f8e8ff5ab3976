"""`explain`: every term under each of its names, in either language."""

import re
from collections import Counter

import pytest

from cutline.messages import InputError, speaking
from cutline.metrics.catalogue import lookup
from cutline.present.glossary import explanation
from cutline.present.terms import TERMS

TEXTBOOK = {
    "阈值": "threshold",
    "混淆矩阵": "confusion matrix",
    "正类": "positive class",
    "负类": "negative class",
    "真正例": "true positive",
    "假正例": "false positive",
    "真负例": "true negative",
    "假负例": "false negative",
    "误报": "false positive",
    "漏报": "false negative",
    "准确率": "accuracy",
    "精确率": "precision",
    "召回率": "recall",
    "真正率": "recall",
    "假正例率": "fpr",
    "假正率": "fpr",
    "特异度": "specificity",
    "预测偏差": "prediction_bias",
    "校准": "calibration",
    "类别不平衡": "class imbalance",
    "宏平均": "macro average",
    "微平均": "micro average",
    "多类别": "multiclass",
    "多分类": "multiclass",
    "多标签": "multilabel",
    "置信区间": "confidence interval",
}
SPELLINGS = {
    "One vs. All": "one-vs-rest",
    "one_vs_rest": "one-vs-rest",
    "ＰＳＩ": "PSI",
    "roc曲线": "ROC curve",
    "假正例 (FP)": "false positive",
    "false positives": "false positive",
    "logits": "logit",
    "multi-class": "multiclass",
    "net benefit": "net_benefit",
    "calibration error": "ece",
    "Cohen's kappa": "kappa",
}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(("name", "meant"), (TEXTBOOK | SPELLINGS).items())
def test_a_name_finds_its_entry_whatever_the_output_language(name, meant, language):
    with speaking(language):
        assert meant in explanation(name).headline
        assert explanation(name) == explanation(meant)


def test_no_name_has_two_meanings():
    names = [name for term in TERMS.values() for name in term.names]
    assert [name for name, times in Counter(map(str.casefold, names)).items() if times > 1] == []
    assert [name for name in names if lookup(name)] == []
    assert [name for key, term in TERMS.items() for name in term.names if explanation(name).headline != key] == []


def test_related_entries_exist():
    assert [name for term in TERMS.values() for name in term.related if name not in TERMS and not lookup(name)] == []


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("sofmax", "softmax"),
        ("招回率", "召回率"),
        ("混淆距阵", "混淆矩阵"),
        ("what does the word isotonic mean here", "isotonic"),
        ("请问什么是模型的置信区间呢", "置信区间"),
    ],
)
def test_a_near_miss_is_offered_the_nearest_name(name, offered):
    with pytest.raises(InputError, match=re.escape(f'Did you mean "{offered}"?')):
        explanation(name)


def test_a_name_like_no_other_is_offered_the_list_alone():
    with pytest.raises(InputError, match=r"no metric or term\. `cutline explain` lists"):
        explanation("qqqq")

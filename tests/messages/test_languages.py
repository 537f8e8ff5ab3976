"""Choosing a language, and what follows it in Python."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import cutline as cl
from cutline.messages import PYTHON, SHELL, counted, joined, language, listed, message, option, speaking, worded

LABELS, SCORES = [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]


@pytest.fixture(autouse=True)
def _back_to_english():
    yield
    cl.set_language(None)


def test_a_block_overrides_the_setting_and_the_setting_the_environment(monkeypatch):
    assert language() == "en"
    monkeypatch.setenv("CUTLINE_LANG", "zh_CN.UTF-8")
    assert language() == "zh"
    cl.set_language("en")
    with speaking("中文"), speaking(None):
        assert language() == "zh"
    assert language() == "en"


def test_the_setting_holds_in_other_threads():
    cl.set_language("zh")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(language).result() == "zh"


def test_an_unknown_language_is_refused_or_warned_of(monkeypatch):
    with pytest.raises(cl.InputError, match='no language "fr"'):
        cl.set_language("fr")
    monkeypatch.setenv("CUTLINE_LANG", "tlh")
    with pytest.warns(UserWarning, match="CUTLINE_LANG"):
        assert language() == "en"


def test_errors_findings_and_estimates_follow_the_language():
    english = cl.evaluate(LABELS, SCORES)
    cl.set_language("zh")
    chinese = cl.evaluate(LABELS, SCORES)
    assert dict(chinese.findings)["few-positives"].startswith("数据中只有 2 个正例。请看")
    assert [finding.code for finding in chinese.findings] == [finding.code for finding in english.findings]
    assert repr(english) == repr(chinese)
    assert str(cl.evaluate(LABELS, SCORES, threshold=1)["precision"]) == "无定义（没有任何行被标记）"
    with pytest.raises(TypeError, match="没有选项 'treshold'。是不是想写“threshold”？"):
        cl.evaluate(LABELS, SCORES, treshold=1)
    with pytest.raises(cl.InputError, match="cost_fp= 和 cost_fn= 要么都给") as raised:
        cl.evaluate(LABELS, SCORES, cost_fp=1)
    cl.set_language("en")
    assert str(pickle.loads(pickle.dumps(raised.value))) == "give both cost_fp= and cost_fn=, or neither."


@pytest.mark.parametrize(
    ("text", "chinese"),
    [
        (listed(["a", "b", "c"]), "“a”、“b”和“c”"),
        (listed(list("abcd"), 2, quoted=False), "a、b 和另外 2 个"),
        (joined([message("Every row is flagged."), message("Unpack it first.")]), "所有行都被标记了。请先解压。"),
        (message("{metric} needs {what}.", metric="ece", what=message("probabilities")), "ece 需要概率。"),
        (message("{metric} needs {what}.", metric="ece", what=counted(2, "row")), "ece 需要 2 行。"),
        # A user's own text keeps its spaces, and so does an option that ends in some.
        (message("{metric} needs {what}.", metric="甲", what="乙， 丙"), "甲 需要 乙， 丙。"),
        (message("{metric} needs {what}.", metric=option("by", "地区"), what="x"), "--by 地区 需要 x。"),
    ],
)
def test_nested_messages_are_spaced_and_punctuated_as_chinese(text, chinese):
    with speaking("zh"):
        assert worded(text, SHELL) == chinese
    assert worded(text, PYTHON) == text


def test_english_opens_no_catalogue():
    script = (
        "import sys; opened = []; sys.addaudithook(lambda event, args: event == 'open' and "
        "opened.append(str(args[0])))\n"
        "from cutline.cli import run; run(['evaluate', '--confusion', 'tp=4,fp=1,fn=2,tn=9'])\n"
        "print(sum(path.endswith('.po') for path in opened))"
    )

    def catalogues_opened(code):
        environment = os.environ | {"CUTLINE_LANG": code}
        return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True).stdout.split()[-1]

    assert (catalogues_opened("en"), catalogues_opened("zh")) == (b"0", b"1")


def test_a_doubt_that_a_tally_file_keeps_follows_the_language(tmp_path):
    cl.Tally.from_scores(LABELS, [10, 60, 40.5, 90], logits=True).save(tmp_path / "rows.tally")
    cl.set_language("zh")
    findings = dict(cl.evaluate(cl.Tally.load(tmp_path / "rows.tally")).findings)
    assert findings["probabilities-as-logits"].startswith("分数的范围是 10 到 90，")


def test_a_slice_has_one_key_and_answers_to_its_chinese_name():
    cl.set_language("zh")
    result = cl.evaluate(LABELS, SCORES, by={"age:q2": [1, 2, 3, 4]}, reference="1 至 2")
    assert "3 至 4" in repr(result)
    assert [(type(name), name) for name in result.to_dict()["slices"]["age:q2"]] == [(str, "1 to 2"), (str, "3 to 4")]

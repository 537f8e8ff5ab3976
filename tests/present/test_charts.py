"""Charts: valid for every kind of result, true to the counts, and safe with any name."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

import cutline as cl
from cutline.evaluation.curves import Stops, reliability_curve, score_histogram
from cutline.present.charts.lettering import ems, wrapped

ODD_NAMES = ["</script><b>", "a|b", "a.b[0]", "垃圾邮件", "{{x}}", "__proto__", 'it\'s "so" & 1.2345']


def binary(rows=400, share=0.3, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < share
    return truth, 1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=rows)))


def multiclass(names, rows=300):
    rng = np.random.default_rng(1)
    truth = np.arange(rows) % len(names)
    powers = np.exp(rng.normal(size=(rows, len(names))) + 2 * np.eye(len(names))[truth])
    return [names[place] for place in truth], powers / powers.sum(axis=1, keepdims=True)


def texts(chart_file):
    return [node.text for node in ElementTree.parse(chart_file).iter() if node.text]


def rows_of(chart, layer_name):
    spec = chart.to_dict(validate=False)
    layer = next(layer for layer in spec["layer"] if layer.get("name") == layer_name)
    return json.loads(spec["datasets"][(layer.get("data") or spec["data"])["name"]])


@pytest.fixture(scope="module")
def results():
    truth, score = binary()
    halves = np.arange(len(truth)) % 2
    labels, probabilities = multiclass(list("abc"))
    return {
        "choice": cl.choose(truth, score, cost_fp=1, cost_fn=4, require="fpr<=0.3", by=halves),
        "comparison": cl.compare(truth, {"old": score.round(1), "new": score}, by=halves),
        "tree": cl.evaluate(labels, probabilities, classes=list("abc"), hierarchy={"ab": ["a", "b"], "c": []}),
        "hard": cl.evaluate(truth, predicted=score > 0.5),
    }


@pytest.mark.parametrize(
    ("kind", "name", "choices"),
    [
        *(
            ("choice", name, {})
            for name in ["scores", "confusion", "pr", "thresholds", "gain", "reliability", "slices"]
        ),
        ("choice", "roc", {"log": True}),
        ("choice", "thresholds", {"metric": "mcc"}),
        *(("comparison", name, {}) for name in ["roc", "differences", "slices"]),
        ("comparison", "scores", {"of": "new"}),
        *(("tree", name, {}) for name in ["roc", "confusion", "hierarchy", "classes"]),
        ("tree", "thresholds", {"of": "b"}),
    ],
)
def test_a_chart_is_valid_vega_lite_and_strict_json(results, kind, name, choices):
    spec = results[kind].plot(name, **choices).to_dict(validate=True)
    assert json.loads(json.dumps(spec, allow_nan=False))["datasets"]


@pytest.mark.parametrize(
    ("kind", "name", "choices", "message"),
    [
        ("hard", "rock", {}, 'no chart called "rock".*This result has "confusion"'),
        ("hard", "roc", {}, 'needs scores. This result has "confusion"'),
        ("choice", "roc", {"by": "x"}, 'takes "of" and "log", not "by"'),
        ("choice", "slices", {"by": "x"}, '"x" is none of the columns'),
        ("choice", "thresholds", {"metric": "roc_auc"}, "does not change with the threshold"),
        ("tree", "roc", {"of": "z"}, '"z" is none of the classes'),
        ("comparison", "confusion", {}, "needs of= to name one model"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_why(results, kind, name, choices, message):
    with pytest.raises(cl.InputError, match=message):
        results[kind].plot(name, **choices)


def test_charts_are_saved_as_svg_pdf_or_png_only(results, tmp_path):
    results["choice"].plot("thresholds", tmp_path / "chart.svg")
    results["choice"].plot("roc", tmp_path / "chart.pdf", dpi=300)
    assert {"Metrics by threshold", "Cost by threshold"} <= set(texts(tmp_path / "chart.svg"))
    assert (tmp_path / "chart.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(cl.InputError, match=r"\.pdf, \.svg or \.png"):
        results["choice"].plot("roc", tmp_path / "chart.gif")


def test_a_png_has_the_chosen_dots_to_the_inch(results, tmp_path):
    inches = []
    for dpi in (100, 600):
        results["choice"].plot("roc", tmp_path / "chart.PNG", dpi=dpi)
        content = (tmp_path / "chart.PNG").read_bytes()
        dots, dots_per_metre = (int.from_bytes(content.split(chunk, 1)[1][:4]) for chunk in (b"IHDR", b"pHYs"))
        assert 0.0254 * dots_per_metre == pytest.approx(dpi, abs=0.1)
        inches.append(dots / dpi)
    assert inches[0] == pytest.approx(inches[1], abs=0.02)
    for dpi in (0, 1e6, "fine", float("nan")):
        with pytest.raises(cl.InputError, match="dpi"):
            results["choice"].plot("roc", tmp_path / "chart.png", dpi=dpi)


def test_the_legend_gives_each_curve_its_name_and_area():
    from sklearn.metrics import average_precision_score, roc_auc_score

    names = list("abcdefgh")
    labels, probabilities = multiclass(names)
    evaluation = cl.evaluate(labels, probabilities, classes=names)
    for chart, area, measure in [("roc", "AUC", roc_auc_score), ("pr", "AP", average_precision_score)]:
        assert {row["series"] for row in rows_of(evaluation.plot(chart), "track")} == {
            f"{name}: {area} {measure(np.array(labels) == name, probabilities[:, place]):.3f}"
            for place, name in enumerate(names)
        }
    truth, score = binary()
    for result, name in [(cl.evaluate(truth, score), "score"), (cl.compare(truth, {"a": score**2, "b": score}), "b")]:
        assert f">{name}: AUC {roc_auc_score(truth, score):.3f} (" in shown_in_a_notebook(result.plot("roc"))


def axis_titles(chart):
    encoding = chart.to_dict(validate=False)["layer"][-1]["encoding"]
    return encoding["x"]["title"], encoding["y"]["title"]


def test_axes_use_the_users_terms():
    truth, score = binary()
    clinical = cl.choose(truth, score, require="Sensitivity>=0.8")
    assert axis_titles(clinical.plot("roc")) == ("1 − specificity", "sensitivity")
    assert axis_titles(cl.check(clinical.policy, truth, score).plot("roc")) == ("1 − specificity", "sensitivity")
    assert axis_titles(cl.evaluate(truth, score, metric=["ppv", "tpr"]).plot("pr")) == (
        "true positive rate (TPR)",
        "positive predictive value (PPV)",
    )
    plain = cl.evaluate("y", "sensitivity", data={"y": truth, "sensitivity": score})
    assert axis_titles(plain.plot("roc")) == ("false positive rate", "recall")
    assert axis_titles(plain.plot("thresholds", metric="sensitivity"))[1] == "sensitivity"


def shown_in_a_notebook(chart):
    bundle = chart._repr_mimebundle_(include=None, exclude=None)
    assert set(bundle) == {"image/svg+xml", "text/plain"}
    return bundle["image/svg+xml"]


def test_a_notebook_gets_an_image_even_of_a_changed_chart(results):
    assert (
        float(
            ElementTree.fromstring(shown_in_a_notebook(results["choice"].plot("roc").properties(width=600))).get(
                "width"
            )
        )
        > 600
    )
    assert "Cost by threshold" in shown_in_a_notebook(results["choice"].plot("thresholds"))


def test_chinese_is_drawn_or_the_missing_font_is_named(tmp_path, without_fonts):
    code = (
        "import cutline as cl\n"
        "result = cl.evaluate(list('猫狗鸟'), predicted=list('猫狗狗'))\n"
        "result.plot('confusion', 'chart.svg'); result.plot('confusion', 'chart.pdf')"
    )
    run = partial(
        subprocess.run, [sys.executable, "-X", "utf8", "-c", code], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert re.search(
        'no font on this machine has the letters "[猫狗鸟]{3}"', run(env=os.environ | without_fonts).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["chart.svg"]
    if "Noto Sans CJK SC" not in subprocess.getoutput("fc-list :lang=zh family"):
        pytest.skip("Noto Sans CJK is not installed")
    run(check=True)
    assert b"NotoSansCJKsc-Regular" in (tmp_path / "chart.pdf").read_bytes()


@pytest.mark.parametrize("text", ["a" * 90, "one_two three " * 9 + "end", "汉字，" * 30, "x (" + "y " * 40 + "z)"])
def test_wrapping_keeps_every_letter_within_the_width(text):
    lines = wrapped(text, 12).split("\n")
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(ems, lines)) <= 12
    assert not any(line.startswith("，") for line in lines)


def test_the_drawn_roc_curve_encloses_the_auc():
    evaluation = cl.evaluate(*binary())
    x, y = np.array([(row["x"], row["y"]) for row in rows_of(evaluation.plot("roc"), "track")]).T
    assert -np.trapezoid(y, x) == pytest.approx(evaluation["roc_auc"].value)


def test_names_stay_text_in_files_and_notebooks(tmp_path):
    labels, probabilities = multiclass(ODD_NAMES)
    evaluation = cl.evaluate(labels, probabilities, classes=ODD_NAMES)
    truth, score = binary()
    comparison = cl.compare(truth, {name: score**power for power, name in enumerate(ODD_NAMES, 1)})
    for result, name in [(evaluation, "classes"), (comparison, "gain")]:
        chart = result.plot(name, tmp_path / "chart.svg")
        assert set(ODD_NAMES) <= set(texts(tmp_path / "chart.svg"))
        assert "</script><b>" not in chart.to_html()


def test_a_thousand_classes_show_only_a_few(tmp_path):
    names = [f"c{number}" for number in range(1000)]
    labels, probabilities = multiclass(names, 2000)
    evaluation = cl.evaluate(labels, probabilities, classes=names)
    for name in ("confusion", "classes", "pr"):
        evaluation.plot(name, tmp_path / "chart.svg")
        assert 3 <= len({text.partition(":")[0] for text in texts(tmp_path / "chart.svg")} & set(names)) <= 14


def test_stops_are_dense_among_the_top_scores_and_keep_a_given_spelling():
    truth, score = binary(200_000, 0.001)
    stops = Stops.of(cl.evaluate(truth, score).record.tally, 400, including=[0.9])
    assert len(stops.starts) < 450
    assert (stops.values("flag_rate") <= 0.001).sum() >= 15
    assert stops.thresholds[stops.place_of(0.9)] == 0.9
    assert stops.values("flag_rate")[[0, -1]].tolist() == [1, 0]


@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_the_histogram_is_in_the_users_units(lower_is_positive):
    truth, score = binary()
    bins = score_histogram(cl.evaluate(truth, 50 * score, lower_is_positive=lower_is_positive).record.tally)
    order = np.argsort(bins["from"])
    edges = np.append(bins["from"][order], bins["to"].max())
    assert bins["positives"][order].tolist() == np.histogram(50 * score[truth], edges)[0].tolist()


def test_the_reliability_curve_is_the_isotonic_fit():
    from scipy.optimize import isotonic_regression

    truth, score = binary(300)
    curve = reliability_curve(cl.evaluate(truth, score).record.tally, 0.95, 0)
    assert curve["observed"] == pytest.approx(isotonic_regression(truth[np.argsort(score)].astype(float)).x)
    assert (curve["band_low"] <= curve["band_high"]).all()

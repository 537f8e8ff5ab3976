"""Runs each block of docs/recipes.md, and checks its figures against scikit-learn's.

Each heading has a generator here. For each block under it, that puts the inputs in the page's namespace or the folder,
yields while the block runs, and is sent the figures of the block's evaluation, if it made one.
"""

import csv
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import cutline as cl
from cutline.cli import run

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")
BLOCKS = {
    part.partition("\n")[0]: blocks
    for part in re.split(r"^##+ ", PAGE, flags=re.MULTILINE)
    if (blocks := re.findall(r"^```(\w+)\n(.*?)^```", part, re.MULTILINE | re.DOTALL))
}
RECIPES = {}

ROWS = 240
generator = np.random.default_rng(0)
CLASSES = generator.integers(3, size=ROWS)
LOGITS = (generator.normal(size=(ROWS, 3)) + 1.2 * np.eye(3)[CLASSES]).astype(np.float32)
SHARES = softmax(LOGITS, axis=1)
LABELS, SCORES = (CLASSES == 1).astype(int), SHARES[:, 1].astype(float).round(4)


def recipe(heading):
    return lambda steps: RECIPES.setdefault(heading, steps)


def assert_agrees(figures, labels, scores, decided=None):
    """`labels` are class numbers, and `scores` the probabilities of class 1 or of each class."""
    binary = scores.ndim == 1
    if decided is None:
        decided = scores >= 0.5 if binary else scores.argmax(axis=1)
    average, suffix = ("binary", "") if binary else ("macro", "_macro")
    expected = {
        "accuracy": metrics.accuracy_score(labels, decided),
        "log_loss": metrics.log_loss(labels, scores),
        f"f1{suffix}": metrics.f1_score(labels, decided, average=average),
        f"roc_auc{suffix}": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)


@recipe("scikit-learn")
def scikit_learn(page):
    names = np.array(["art", "law", "tax"])[CLASSES]
    model = LogisticRegression().fit(LOGITS, names)
    page.update(model=model, X_test=LOGITS, y_test=names)
    assert_agrees((yield), CLASSES, model.predict_proba(LOGITS))


@recipe("Cross-validated and repeated predictions")
def repeated_predictions(page):
    page.update(np=np, StratifiedKFold=StratifiedKFold, cross_val_predict=cross_val_predict)
    page.update(model=LogisticRegression(), X=LOGITS.astype(float), y=LABELS)
    figures = yield
    labels, scores, rows = np.tile(LABELS, 5), np.concatenate(page["scores"]), np.tile(np.arange(ROWS), 5)
    assert_agrees(figures, labels, scores)
    once, stacked = cl.evaluate(LABELS, page["scores"][0]), cl.evaluate(labels, scores, cluster=rows)
    assert stacked["roc_auc"].std_error == pytest.approx(once["roc_auc"].std_error, rel=0.05)
    assert cl.evaluate(labels, scores)["roc_auc"].std_error < once["roc_auc"].std_error / 2
    write("repeats.csv", {"y": labels, "p": scores, "row": rows, "repeat": np.repeat(np.arange(5), ROWS)})
    assert_agrees((yield), labels, scores)


@recipe("Keras")
def keras(page):
    model, logit_model = SimpleNamespace(predict=lambda _: SHARES), SimpleNamespace(predict=lambda _: LOGITS)
    page.update(model=model, logit_model=logit_model, X_test=None, y_one_hot=np.eye(3)[CLASSES])
    assert_agrees((yield), CLASSES, SHARES)
    assert_agrees((yield), CLASSES, SHARES)
    sigmoid_unit = SCORES[:, None].astype(np.float32)
    assert_agrees(cl.evaluate(LABELS, sigmoid_unit).to_flat_dict(), LABELS, SCORES)


@recipe("Pipeline output")
def pipeline_output(page):
    def pipe(texts, top_k=1):
        rows = [
            [{"label": "NEGATIVE", "score": 1 - own}, {"label": "POSITIVE", "score": own}] for own in SCORES.tolist()
        ]
        ranked = [sorted(row, key=lambda record: -record["score"]) for row in rows]
        return ranked if top_k is None else [row[0] for row in ranked]

    pipe.model = SimpleNamespace(config=SimpleNamespace(id2label={0: "NEGATIVE", 1: "POSITIVE"}))
    page.update(pipe=pipe, texts=None, labels=LABELS.tolist())
    assert_agrees((yield), LABELS, SCORES)
    assert_agrees((yield), LABELS, SCORES)


@recipe("`compute_metrics`")
def compute_metrics(page):
    yield
    for labels, logits in [(CLASSES, LOGITS), (LABELS, LOGITS[:, :2])]:
        figures = page["compute_metrics"](SimpleNamespace(label_ids=labels, predictions=logits))
        shares = softmax(logits, axis=1)
        assert_agrees(figures, labels, shares if shares.shape[1] > 2 else shares[:, 1])


@recipe("Token tags")
def token_tags(page):
    yield
    kept = (np.arange(8) > 0) & (np.arange(8) < 4 + np.arange(30)[:, None] % 4)
    output = SimpleNamespace(
        label_ids=np.where(kept, CLASSES.reshape(30, 8), -100), predictions=LOGITS.reshape(30, 8, 3)
    )
    assert_agrees(page["compute_metrics"](output), CLASSES[kept.ravel()], SHARES[kept.ravel()])


@recipe("PyTorch masks")
def pytorch_masks(page):
    torch = pytest.importorskip("torch")
    network, kept = torch.nn.Conv2d(3, 3, 1, bias=False), np.arange(ROWS) % 7 > 0
    network.weight.data = torch.eye(3)[:, :, None, None]
    images = torch.tensor(LOGITS.reshape(12, 4, 5, 3)).permute(0, 3, 1, 2)
    page.update(network=network, images=images, masks=torch.tensor(np.where(kept, CLASSES, 255).reshape(12, 4, 5)))
    assert_agrees((yield), CLASSES[kept], SHARES[kept])


@recipe("XGBoost and LightGBM")
def boosters(page):
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    (X_train, X_test), (y_train, y_test) = np.split(LOGITS, 2), np.split(LABELS, 2)
    first = xgboost.train({"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(X_train, y_train), 5)
    second = lightgbm.train(
        {"objective": "binary", "num_threads": 1, "verbose": -1}, lightgbm.Dataset(X_train, y_train), 20
    )
    weights = expit(X_test[:, 0])
    page.update(xgboost=xgboost, xgb_booster=first, lgb_booster=second, weights=weights)
    page.update(X_train=X_train, y_train=y_train, X_test=X_test, y_test=y_test)
    assert_agrees((yield), y_test, first.predict(xgboost.DMatrix(X_test)))
    assert_agrees((yield), y_test, second.predict(X_test))
    yield
    model = page["model"]
    kept = metrics.average_precision_score(y_test, model.predict_proba(X_test)[:, 1], sample_weight=weights)
    assert max(model.evals_result()["validation_0"]["average_precision"]) == pytest.approx(kept, abs=1e-5)


@recipe("Spark MLlib")
def spark_mllib(page):
    ml, sql = pytest.importorskip("pyspark.ml"), pytest.importorskip("pyspark.sql")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        rows = [(float(label), ml.linalg.Vectors.dense(row)) for label, row in zip(LABELS, LOGITS, strict=True)]
        test = spark.createDataFrame(rows, ["label", "features"])
        model = ml.classification.LogisticRegression(maxIter=5).fit(test)
        scores = expit(LOGITS @ model.coefficients.toArray() + model.intercept)
        page.update(model=model, test=test)
        assert_agrees((yield), LABELS, scores)
        page["predictions"].write.parquet(os.path.abspath("predictions"))
    assert_agrees((yield), LABELS, scores)


def write(name, columns, **style):
    pd.DataFrame(columns).to_csv(name, **{"index": False} | style)


@recipe("H2O")
def h2o(page):
    decided = (SCORES >= 0.31).astype(int)
    write("predictions.csv", {"predict": decided, "p0": 1 - SCORES, "p1": SCORES}, quoting=csv.QUOTE_NONNUMERIC)
    write("test.csv", {"age": LOGITS[:, 0], "churn": LABELS}, quoting=csv.QUOTE_NONNUMERIC)
    assert_agrees((yield), LABELS, SCORES)
    assert_agrees((yield), LABELS, SCORES, decided)


@recipe("PyCaret")
def pycaret(page):
    rows = {"churn": np.where(LABELS, "Yes", "No"), "prediction_label": np.where(SCORES > 0.5, "Yes", "No")}
    others = (1 - SCORES).round(4)
    write("predictions.csv", rows | {"prediction_score": np.maximum(SCORES, others)}, index=True)
    write("raw_scores.csv", rows | {"prediction_score_No": others, "prediction_score_Yes": SCORES}, index=True)
    assert_agrees((yield), LABELS, SCORES)
    assert_agrees((yield), LABELS, SCORES)


@recipe("tidymodels")
def tidymodels(page):
    as_r_writes = {"index": True, "quoting": csv.QUOTE_NONNUMERIC}
    two = {".pred_class": np.where(SCORES >= 0.5, "yes", "no"), ".pred_yes": SCORES, ".pred_no": 1 - SCORES}
    write("two_levels.csv", two | {"churn": np.where(LABELS, "yes", "no")}, **as_r_writes)
    levels = np.array(["Gentoo", "Adelie", "Chinstrap"])
    three = {f".pred_{level}": shares for level, shares in zip(levels, SHARES.T, strict=True)}
    three = {".pred_class": levels[SHARES.argmax(axis=1)], **three, "species": levels[CLASSES]}
    write("three_levels.csv", three, **as_r_writes)
    assert_agrees((yield), LABELS, SCORES)
    assert_agrees((yield), CLASSES, SHARES)


@recipe("A competition's two files")
def competition(page):
    ids = np.arange(ROWS) + 1000
    write("submission.csv", {"id": ids[::-1], "target": SCORES[::-1]})
    write("solution.csv", {"id": ids, "target": LABELS, "Usage": np.where(ids % 3, "Private", "Public")})
    assert_agrees((yield), LABELS, SCORES)


def figures_of(language, code, page, capsys):
    if language == "python":
        exec(code, page)
        return page.pop("ev").to_flat_dict() if "ev" in page else None
    capsys.readouterr()
    assert run([*shlex.split(code)[1:], "--json"]) == 0, capsys.readouterr().err
    return {name: estimate["value"] for name, estimate in json.loads(capsys.readouterr().out)["metrics"].items()}


@pytest.mark.parametrize("heading", BLOCKS | RECIPES)
def test_a_recipe_gives_scikit_learns_figures(heading, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    page = {"cl": cl}
    *earlier, last = BLOCKS[heading]
    with closing(RECIPES[heading](page)) as steps:
        next(steps)
        for block in earlier:
            steps.send(figures_of(*block, page, capsys))
        figures = figures_of(*last, page, capsys)
        with pytest.raises(StopIteration):
            steps.send(figures)

"""A result of every kind, with names that are long, alike but for their ends, or Chinese."""

import numpy as np
import polars as pl

import cutline as cl

NAMES = [
    *(f"customer_complaint_about_late_delivery_{end}" for end in ("domestic", "abroad")),
    *(f"客户投诉关于国际快递配送延迟以及包装破损的问题{end}" for end in ("甲类", "乙类")),
    "Wirtschaftsprüfungsgesellschaftsmitgliedschaftsbescheinigung",
    "垃圾邮件",
]
SHORT_CHINESE = ["账单与支付问题", "物流配送延迟", "登录", "退款申请处理"]
OLD, NEW, THIRD = "gradient_boosting_with_all_features_2024", "gradient_boosting_with_all_features_2025", NAMES[2]
GROUP = "region_of_the_customers_billing_address"


def _softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def _frame(seed, rows=1500, shift=0.0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.2
    logits = shift - 2.5 + 2.2 * truth + rng.normal(size=rows)
    scores = {
        name: 1 / (1 + np.exp(-logits - rng.normal(size=rows) * noise))
        for name, noise in ((OLD, 0.8), (NEW, 0), (THIRD, 0.4))
    }
    return pl.DataFrame(
        {
            "y": truth,
            **scores,
            GROUP: rng.choice(NAMES, rows),
            "shop": [f"shop {number}" for number in rng.integers(30, size=rows)],
            "date": np.datetime64("2025-01-01") + rng.integers(30, size=rows),
            "amount": rng.lognormal(9, 1, rows).round(),
            "text": rng.choice(["I was told " + "again and " * 20, NAMES[2] * 3, "https://" + "x" * 90], rows),
        }
    )


def _classes(names, seed, rows=900):
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) % len(names)
    return np.array(names)[truth], _softmax(rng.normal(size=(rows, len(names))) + 2 * np.eye(len(names))[truth])


DATA, LATER = _frame(0), _frame(1, shift=0.6)
LABELS, PROBABILITIES = _classes(NAMES, 0)
OTHERS = _classes(NAMES, 1)[1]
TAGS = LABELS[:, None] == np.array(NAMES)
TREE = {"complaints_about_anything_that_was_delivered": NAMES[:4], "其他所有与配送无关的客户来信和垃圾邮件": NAMES[4:]}
COSTS = {"cost_fp": 2000, "cost_fn": "amount"}


def chosen(**options):
    return cl.choose("y", NEW, data=DATA, **options)


RESULTS = {
    "binary": lambda: cl.evaluate("y", THIRD, data=DATA, **COSTS),
    "slices": lambda: cl.evaluate("y", NEW, data=DATA, by=[GROUP, "shop"], reference=NAMES[0]),
    "bands": lambda: cl.evaluate("y", NEW, data=DATA, bands=GROUP, metric="net_benefit"),
    "confusion": lambda: cl.evaluate(cl.Confusion(tp=1_234_567, fp=7_654_321, fn=98_765, tn=987_654_321)),
    "multiclass": lambda: cl.evaluate(LABELS, PROBABILITIES, classes=NAMES),
    "chinese-classes": lambda: cl.evaluate(*_classes(SHORT_CHINESE, 0), classes=SHORT_CHINESE),
    "multilabel": lambda: cl.evaluate(TAGS, PROBABILITIES, classes=NAMES, task="multilabel"),
    "tree": lambda: cl.evaluate(LABELS, PROBABILITIES, classes=NAMES, hierarchy=TREE),
    "compare": lambda: cl.compare("y", [OLD, NEW, THIRD], data=DATA, by=GROUP, gate="log_loss", margin=0.01),
    "compare-classes": lambda: cl.compare(LABELS, {OLD: PROBABILITIES, THIRD: OTHERS}, classes=NAMES),
    "choose": lambda: chosen(require="fpr<=0.05"),
    "choose-millions": lambda: cl.choose("y", NEW, data=DATA.with_columns(copies=700_000), count="copies", **COSTS),
    "choose-expected-loss": lambda: chosen(rule="expected-loss", require="flagged<=300", **COSTS),
    "choose-review": lambda: chosen(require="precision>=0.7", review="recall>=0.9"),
    "choose-abstain": lambda: chosen(abstain=True, require="accuracy>=0.93"),
    "choose-per": lambda: chosen(require="fpr<=0.1", per=GROUP),
    "choose-period": lambda: chosen(require="flagged<=8", period="date:day", value="amount", **COSTS),
    "choose-labels": lambda: cl.choose(TAGS, PROBABILITIES, classes=NAMES, task="multilabel", require="fpr<=0.1"),
    "choose-tree": lambda: cl.choose(LABELS, PROBABILITIES, classes=NAMES, hierarchy=TREE),
    "choose-costs": lambda: cl.choose(LABELS, PROBABILITIES, classes=NAMES, costs=(1 - np.eye(6)) * np.arange(1, 7)),
    "check": lambda: cl.check(chosen(require="fpr<=0.05").policy, data=LATER),
    "calibrate": lambda: cl.calibrate("y", THIRD, data=DATA),
    "drift": lambda: cl.drift(chosen(require="fpr<=0.05").policy, LATER, by=GROUP),
    "drift-classes": lambda: cl.drift(PROBABILITIES, OTHERS, classes=NAMES),
    "mistakes": lambda: cl.mistakes("y", NEW, data=DATA, show=["text", GROUP]),
}

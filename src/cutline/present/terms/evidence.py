"""The terms of uncertainty, and of comparing models."""

from cutline.messages import message, message_in
from cutline.present.terms.term import Term

TITLE = message("Uncertainty and comparison")
TERMS = (
    Term(
        message_in("term", "confidence interval"),
        message(
            "A 95% interval is made so that, over many samples, 95% of such intervals hold the population's value. "
            "It covers the luck of the sample, and not drift or faulty labels."
        ),
        also="interval, confidence, confidence level, CI, 置信区间, 区间, 置信度, 置信水平",
        see="standard error, bootstrap",
    ),
    Term(
        message_in("term", "standard error"),
        message(
            "How much a figure would vary from one sample to another of the same size. Four times the rows halve it."
        ),
        also="std_error, 标准误, 标准误差",
        see="confidence interval",
    ),
    Term(
        message_in("term", "p-value"),
        message(
            "How often chance alone would give a difference at least this large, if there were truly none. A small "
            "one is evidence of a difference, and says nothing of its size: read the interval for that."
        ),
        also="significance, significant, p 值, 显著性",
        see="confidence interval, inconclusive",
    ),
    Term(
        message_in("term", "bootstrap"),
        message(
            "Draws many new samples from the rows at hand, with replacement, to see how much a figure varies by the "
            "luck of the sample."
        ),
        also="resample, resampling, 自助法, 重采样, 重抽样",
        see="confidence interval, forecast",
    ),
    Term(
        message_in("term", "cross-validation"),
        message(
            "Splits the rows into folds, and judges each fold by a fit to the others. No row is judged by a fit that "
            "has seen it, so overfitting earns nothing."
        ),
        also="cross-validated, held-out, fold, 交叉验证",
        see="in-sample",
    ),
    Term(
        message_in("term", "cluster"),
        message(
            "Rows that are not independent, such as one customer's payments. They hold less evidence than as many "
            "separate rows, so {--cluster} allows for them in every interval."
        ),
        also="few-clusters, 簇, 聚类, 整群",
        see="confidence interval, sampling weight",
    ),
    Term(
        message_in("term", "sampling weight"),
        message(
            "How many rows of the population a sampled row stands for: 10, if one negative in ten was kept. "
            "{--weight} restores the population's figures without claiming more evidence than the sample holds."
        ),
        also="weight, re-weighted, 权重, 抽样权重, 样本权重",
        see="prevalence, cluster",
    ),
    Term(
        message_in("term", "baseline"),
        message(
            "In a comparison, the baseline is the model in use, and is given first. Each other model is a candidate, "
            "and is set against it on the same rows."
        ),
        also="candidate, champion, challenger, 基线, 基准, 基线模型, 候选模型",
        see="gate, swaps",
    ),
    Term(
        message_in("term", "gate"),
        message(
            "A test for releasing a model. It passes when the candidate is shown to be no worse than the baseline by "
            "more than the margin, fails when it is shown to be worse than that, and is otherwise inconclusive. The "
            "exit status is 0, 1 or 3."
        ),
        also="non-inferiority, 门禁, 门控, 非劣效",
        see="margin, baseline, inconclusive",
    ),
    Term(
        message_in("term", "margin"),
        message(
            "The largest change that you accept, given as {--margin}. For a gate it is how much worse a candidate's "
            "metric may be. For drift it is the largest PSI that counts as stable. A narrower margin takes more rows "
            "to judge."
        ),
        also="tolerance, 容差, 容忍度, 非劣效界值",
        see="gate, PSI",
    ),
    Term(
        message_in("term", "swaps"),
        message(
            "The rows that one model flags and the other does not. The shares of positives among them show what "
            "changing the model would gain and lose."
        ),
        also="swap, swap set, 互换, 交换集",
        see="baseline",
    ),
    Term(
        message_in("term", "inconclusive"),
        message(
            "The rows are too few to show either answer: the interval reaches both sides of the limit. It is no "
            "evidence that all is well, and none of a fault. More rows narrow the interval."
        ),
        also="无法判定, 无定论, 不确定, 尚无定论",
        see="confidence interval, margin",
    ),
)

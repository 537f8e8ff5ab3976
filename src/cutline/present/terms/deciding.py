"""The terms of choosing a rule, and of watching it in production."""

from cutline.messages import message, message_in
from cutline.present.terms.term import Term

TITLE = message("Choosing and watching a policy")
TERMS = (
    Term(
        message_in("term", "policy"),
        message(
            "A saved rule for turning scores into decisions, with its columns, bounds and forecast. `cutline choose "
            "--save` writes one; apply uses it, and check and drift watch it."
        ),
        also="rule, decision rule, 策略, 决策策略, 决策规则",
        see="threshold, forecast",
    ),
    Term(
        message_in("term", "bound"),
        message(
            "A limit that a metric must keep, such as fpr<=0.01. Give it with {--require}. Of the thresholds that "
            "keep every bound, the one that best meets the goal is chosen."
        ),
        also="requirement, constraint, 约束, 约束条件, 要求",
        see="guarantee, infeasible",
    ),
    Term(
        message_in("term", "guarantee"),
        message(
            "With 95% confidence, the chosen threshold meets the bounds in the population that the sample came from. "
            "One small batch may still miss them, and drift voids the promise: `cutline check` tests it on new data."
        ),
        also="guaranteed, 保证, 统计保证",
        see="bound, in-sample, forecast",
    ),
    Term(
        message_in("term", "forecast"),
        message(
            "What a chosen threshold is expected to give on new data. The rows that it was tuned on flatter it, so "
            "the forecast takes off that optimism, which is found by choosing on half of the rows and scoring on the "
            "others. Its range is an estimate, and no promise."
        ),
        also="on new data, 预估, 预期表现, 预报",
        see="guarantee, in-sample",
    ),
    Term(
        message_in("term", "in-sample"),
        message(
            "Measured on the same rows that the threshold was chosen on, which flatters it. A bound that is only "
            "just met in-sample is missed on new data about half of the time."
        ),
        also="样本内",
        see="forecast, guarantee",
    ),
    Term(
        message_in("term", "infeasible"),
        message(
            "No threshold can be promised to meet the bounds, because the model is too weak or the rows are too few. "
            "The message says which, and how near one can get."
        ),
        also="不可行",
        see="bound, guarantee",
    ),
    Term(
        message_in("term", "expected loss"),
        message(
            "Decides each row by whichever choice costs less on average: flag it when p * the cost of a miss is at "
            "least (1 - p) * the cost of a false alarm. It needs calibrated probabilities."
        ),
        also="expected cost, least cost, 期望损失, 期望代价, 期望成本",
        see="cost, calibration",
    ),
    Term(
        message_in("term", "review band"),
        message(
            "Two thresholds make three zones: rows above the upper one are flagged, rows below the lower one are "
            "cleared, and a person reviews those between. {--review} bounds the flagged and the reviewed rows "
            "together."
        ),
        also="review, zone, grey zone, 复核区间, 复核区, 复核带, 人工复核, 复核",
        see="abstention, bound",
    ),
    Term(
        message_in("term", "abstention"),
        message(
            "The model decides only the rows whose top score reaches a threshold, and leaves the rest to a person. "
            "Deciding fewer rows buys accuracy on those that are decided. {--abstain} finds the most coverage within "
            "the bounds."
        ),
        also="abstain, reject option, selective classification, 弃权, 拒判, 拒识",
        see="coverage, top score, review band",
    ),
    Term(
        message_in("term", "drift"),
        message(
            "New data no longer looks like the data that a model was judged on. `cutline drift` sees it in the "
            "scores and the flag rate, with no labels. Whether the decisions have become worse takes labels, and "
            "`cutline check`."
        ),
        also="data drift, distribution shift, shifted, stable, 漂移, 数据漂移, 分布漂移",
        see="PSI, flag_rate",
    ),
    Term(
        message_in("term", "PSI"),
        message(
            "The population stability index measures how far scores have moved from a reference. Over the "
            "reference's ten deciles, it sums (new share - old share) * ln(new share / old share). 0 is no change; "
            "by custom, under 0.1 is stable and over 0.25 is a large shift."
        ),
        also="population stability index, 群体稳定性指数, 群体稳定性指标, 总体稳定性指数",
        see="drift, margin",
    ),
    Term(
        message_in("term", "tally"),
        message(
            "An exact summary of the rows by score and label, saved by `cutline tally`. Tallies of several files add "
            "up, and can be evaluated without the rows."
        ),
        also="tallies, 计数摘要, 计数汇总",
        see="policy",
    ),
)

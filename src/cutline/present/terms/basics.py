"""The terms of a classifier's scores and decisions."""

from cutline.messages import message, message_in
from cutline.present.terms.term import Term

TITLE = message("The basics")
TERMS = (
    Term(
        message_in("term", "score"),
        message(
            "What the model says of a row, as a number: the higher, the more likely the row is positive. It need not "
            "be a probability. Any score that ranks the rows can be given a threshold."
        ),
        also="分数, 得分, 评分, probability, 概率",
        see="threshold, calibration",
    ),
    Term(
        message_in("term", "label"),
        message("The true class of a row, against which the model's score or decision is judged."),
        also="true label, ground truth, 标签, 真实标签, 真实值",
        see="score",
    ),
    Term(
        message_in("term", "threshold"),
        message(
            "The score at which a row is flagged: score >= threshold. Raising it flags fewer rows, so false alarms "
            "fall and misses rise. 0.5 is right only for calibrated probabilities where both errors cost the same. "
            "`cutline choose` finds one for your goal."
        ),
        also="cutoff, classification threshold, decision threshold, 阈值, 分类阈值, 决策阈值, 门限",
        see="confusion matrix, ROC curve",
    ),
    Term(
        message_in("term", "positive class"),
        message(
            "The class that you are looking for, such as spam or fraud. It need not be the good outcome. To flag a "
            "row is to predict that it is positive."
        ),
        also="positive, flag, 正类, 正例, 正样本, 阳性, 标记",
        see="negative class",
    ),
    Term(
        message_in("term", "negative class"),
        message("Every row that is not of the positive class, such as the mail that is not spam."),
        also="negative, 负类, 负例, 负样本, 反例, 阴性",
        see="positive class",
    ),
    Term(
        message_in("term", "confusion matrix"),
        message(
            "A table that counts the rows by their true class and their predicted class. With two classes it has "
            "four cells: TP, FP, FN and TN. Every decision metric is a formula on them."
        ),
        also="confusion, 混淆矩阵",
        see="true positive, false positive, false negative, true negative",
    ),
    Term(
        message_in("term", "true positive"),
        message("TP: a positive row that is flagged, such as spam that is sent to the spam folder."),
        also="TP, hit, 真正例, 真阳性",
        see="confusion matrix, recall, precision",
    ),
    Term(
        message_in("term", "false positive"),
        message(
            "FP, or false alarm: a negative row that is flagged, such as good mail that is sent to the spam folder. "
            "A higher threshold gives fewer of them."
        ),
        also="FP, false alarm, type I error, 假正例, 误报, 假阳性, 第一类错误",
        see="confusion matrix, fpr, precision",
    ),
    Term(
        message_in("term", "false negative"),
        message(
            "FN, or miss: a positive row that is not flagged, such as spam that reaches the inbox. A lower threshold "
            "gives fewer of them."
        ),
        also="FN, miss, misses, type II error, 假负例, 漏报, 假阴性, 假反例, 第二类错误",
        see="confusion matrix, fnr, recall",
    ),
    Term(
        message_in("term", "true negative"),
        message("TN: a negative row that is not flagged, such as good mail that reaches the inbox."),
        also="TN, 真负例, 真阴性, 真反例",
        see="confusion matrix, specificity, npv",
    ),
    Term(
        message_in("term", "prevalence"),
        message(
            "The share of rows that are positive, or base rate. Precision, accuracy, volume and cost move with it; "
            "recall, FPR and AUC do not. If your sample's differs from production's, give {--prevalence}."
        ),
        also="base rate, positive rate, 正例占比, 正类占比, 正类比例, 基础比率, 患病率",
        see="class imbalance",
    ),
    Term(
        message_in("term", "class imbalance"),
        message(
            "One class has far more rows than another. Accuracy then misleads: with 1% positives, flagging nothing "
            "is 99% accurate. Read precision, recall and average_precision instead."
        ),
        also="imbalance, imbalanced, imbalanced dataset, accuracy-trap, 类别不平衡, 类别不均衡, 不平衡, 样本不平衡",
        see="prevalence, PR curve, balanced_accuracy",
    ),
    Term(
        message_in("term", "ROC curve"),
        message(
            "The ROC curve plots recall against the false positive rate as the threshold falls. The diagonal is "
            "chance and the top left corner is perfect. The area under it is roc_auc, which compares models and "
            "never picks a threshold."
        ),
        also="ROC, receiver operating characteristic, ROC 曲线, 受试者工作特征曲线",
        see="roc_auc, PR curve",
    ),
    Term(
        message_in("term", "PR curve"),
        message(
            "The precision-recall curve plots precision against recall as the threshold falls. Chance is a flat line "
            "at the share of positives. With rare positives it shows what the ROC curve hides. Its summary is "
            "average_precision."
        ),
        also="PR, precision-recall, precision-recall curve, PR 曲线, 精确率-召回率曲线",
        see="average_precision, class imbalance",
    ),
    Term(
        message_in("term", "slice"),
        message(
            "The rows that share a value of some column, such as a country or a month. {--by} evaluates each slice "
            "apart, since a good overall figure can hide a weak one."
        ),
        also="subgroup, weak-slice, 切片, 分组, 子群",
        see="confidence interval",
    ),
    Term(
        message_in("term", "bands"),
        message(
            "The rows in groups by score, riskiest first, with each group's rate of positives and its lift. A good "
            "model's rates fall from band to band. {--bands} gives the table."
        ),
        also="band, score band, decile, gains table, 分段, 分数段, 分箱, 分档, 十分位",
        see="lift, ks, calibration",
    ),
)

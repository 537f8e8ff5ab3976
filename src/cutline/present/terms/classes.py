"""The terms of tasks with several classes or labels."""

from cutline.messages import message, message_in
from cutline.present.terms.term import Term

TITLE = message("Kinds of task, and averages")
TERMS = (
    Term(
        message_in("term", "binary"),
        message("Each row is positive or negative, and one score with a threshold decides which to call it."),
        also="binary classification, 二分类, 二元分类",
        see="multiclass, multilabel",
    ),
    Term(
        message_in("term", "multiclass"),
        message(
            "Each row has exactly one of several classes. Its probabilities sum to 1, and the top one usually "
            "decides. Give one label column and a score column for each class."
        ),
        also="multiclass classification, 多类别, 多分类, 多类别分类",
        see="softmax, one-vs-rest, macro average",
    ),
    Term(
        message_in("term", "multilabel"),
        message(
            "Each row has any number of labels, so each label is a binary task with a threshold of its own, and a "
            "row's probabilities need not sum to 1. Give a 0/1 column and a score column for each label."
        ),
        also="multilabel classification, 多标签, 多标签分类",
        see="sigmoid, macro average, hamming_loss",
    ),
    Term(
        message_in("term", "one-vs-rest"),
        message(
            "Treats each class in turn as the positive class, and all the others together as negative. A task with K "
            "classes becomes K binary tasks, which is how each class gets its own precision, recall and AUC."
        ),
        also="one-vs-all, one-versus-rest, one-versus-all, one against the rest, OvR, OvA, 一对多, 一对其余",
        see="one-vs-one, macro average, softmax",
    ),
    Term(
        message_in("term", "one-vs-one"),
        message(
            "Judges each pair of classes on the rows of those two alone, and averages over the pairs. Unlike "
            "one-vs-rest, it does not depend on how common each class is."
        ),
        also="one-versus-one, OvO, 一对一",
        see="one-vs-rest, roc_auc_hand_till",
    ),
    Term(
        message_in("term", "macro average"),
        message(
            "A macro average takes the metric of each class and then their plain mean, so each class counts equally. "
            "Use it when small classes matter as much as large ones."
        ),
        also="macro, macro averaging, 宏平均",
        see="micro average, weighted average",
    ),
    Term(
        message_in("term", "micro average"),
        message(
            "A micro average pools all the classes' counts and then takes the metric, so large classes dominate. Use "
            "it to judge the whole. In a multiclass task, micro precision, recall and F1 all equal accuracy."
        ),
        also="micro, micro averaging, micro-macro-gap, 微平均",
        see="macro average, weighted average",
    ),
    Term(
        message_in("term", "weighted average"),
        message("A weighted average is the mean of the classes' metrics, each counting by its number of true rows."),
        also="weighted, 加权平均",
        see="macro average, support",
    ),
    Term(
        message_in("term", "support"),
        message("The number of rows that truly belong to a class. A class with little support has wide intervals."),
        also="支持度, 支持数",
        see="weighted average",
    ),
    Term(
        message_in("term", "top score"),
        message(
            "The score of the class that the model predicts for a row: its highest. It says how sure the model is, "
            "and not which class is positive. If a file has only that, give it as {--top-score}."
        ),
        also="top-score-suspected, 最高分, 最高分数",
        see="abstention",
    ),
    Term(
        message_in("term", "hierarchy"),
        message(
            "Classes nested in groups, as in 'A or B against C', then 'A against B'. Each split is judged on the "
            "rows that belong under it, which shows the level where errors arise."
        ),
        also="hierarchical, weak-split, 层级, 层次, 层级分类, 层次分类",
        see="hierarchical_f1",
    ),
)

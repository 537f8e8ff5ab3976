"""The terms of probabilities and their calibration."""

from cutline.messages import message, message_in
from cutline.present.terms.term import Term

TITLE = message("Scores as probabilities")
TERMS = (
    Term(
        message_in("term", "logit"),
        message(
            "The log odds of a probability: log(p / (1 - p)). It runs from minus to plus infinity, and 0 means even "
            "odds. With several classes, the logits are the model's outputs before softmax. Declare them with "
            "{--logits}."
        ),
        also="log odds, 对数几率",
        see="sigmoid, softmax",
    ),
    Term(
        message_in("term", "sigmoid"),
        message(
            "Turns one logit z into a probability: 1 / (1 + exp(-z)). It keeps the order of the rows, so it changes "
            "no AUC. Binary and multilabel models use it."
        ),
        also="logistic function, sigmoid function, Sigmoid 函数, S 型函数, 逻辑函数",
        see="logit, softmax",
    ),
    Term(
        message_in("term", "softmax"),
        message(
            "Turns a row's logits, one for each class, into probabilities that sum to 1: each exp(z) is divided by "
            "the sum of them all. Logits 2, 1 and 0 become 0.665, 0.245 and 0.090. It suits a task where each row "
            "has exactly one class."
        ),
        also="softmax function, Softmax 函数, 归一化指数函数",
        see="logit, sigmoid, multiclass",
    ),
    Term(
        message_in("term", "calibration"),
        message(
            "Probabilities are calibrated when, of the rows given 0.3, three in ten are positive, and so at every "
            "level. A model can rank well and be badly calibrated. It matters when a probability is read as a "
            "chance, or multiplied by a cost. `cutline calibrate` fits a map that mends it."
        ),
        also="calibrated, calibrate, miscalibrated, miscalibrated-band, 校准, 概率校准",
        see="reliability curve, ece, prediction_bias, Platt scaling",
    ),
    Term(
        message_in("term", "reliability curve"),
        message(
            "Plots the share of rows that are positive against the probability that they were given. Calibrated "
            "probabilities lie on the diagonal. Below it they are too high, and above it too low."
        ),
        also="reliability, reliability diagram, calibration curve, 可靠性曲线, 可靠性图, 校准曲线",
        see="calibration, ece",
    ),
    Term(
        message_in("term", "over-confident"),
        message(
            "The probabilities are too near 0 and 1: of the rows given 0.99, far fewer than 99% are positive. "
            "Overfitting is the usual cause. The calibration slope is then under 1."
        ),
        also="over-confidence, 过度自信, 过于自信",
        see="under-confident, temperature scaling, calibration_slope",
    ),
    Term(
        message_in("term", "under-confident"),
        message(
            "The probabilities are too timid: the model is right more often than it claims. Strong regularisation "
            "and averaged models cause it. The calibration slope is then over 1."
        ),
        also="under-confidence, 信心不足, 自信不足, 欠自信",
        see="over-confident, temperature scaling, calibration_slope",
    ),
    Term(
        message_in("term", "Platt scaling"),
        message(
            "Calibrates by a logistic regression on the log odds, with one slope and one intercept. It needs few "
            "rows, and mends probabilities that are too extreme, too timid or shifted, but no other distortion."
        ),
        also="Platt, Platt 缩放, Platt 校准, 普拉特缩放",
        see="temperature scaling, isotonic regression, calibration",
    ),
    Term(
        message_in("term", "temperature scaling"),
        message(
            "Calibrates by dividing every logit by one number, the temperature. Over 1 it softens the probabilities, "
            "and under 1 it sharpens them. A row's top class stays the same."
        ),
        also="temperature, 温度缩放, 温度",
        see="Platt scaling, softmax, over-confident",
    ),
    Term(
        message_in("term", "isotonic regression"),
        message(
            "Calibrates by the rising curve that best fits the labels, whatever its shape. It mends more distortions "
            "than Platt scaling does, and needs more rows or it overfits."
        ),
        also="isotonic, 保序回归, 等渗回归, 单调回归",
        see="Platt scaling, calibration",
    ),
    Term(
        message_in("term", "decision curve"),
        message(
            "Plots net benefit against the probability threshold, beside flagging every row and flagging none. The "
            "model is worth using at the thresholds where its curve is above both."
        ),
        also="decision curve analysis, DCA, 决策曲线, 决策曲线分析",
        see="net_benefit",
    ),
)

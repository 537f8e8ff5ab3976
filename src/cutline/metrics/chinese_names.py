"""What Chinese textbooks call the metrics. Options take these names in any language, and results keep the English."""

import re

from cutline.messages import half_width

NAMES = {
    "accuracy": "准确率 正确率",
    "balanced_accuracy": "平衡准确率 均衡准确率",
    "precision": "精确率 查准率 精准率 阳性预测值",
    "recall": "召回率 查全率 真正率 真正例率 真阳性率 灵敏度 敏感度 敏感性",
    "specificity": "特异度 特异性 真负率 真负例率 真阴性率",
    "fpr": "假正率 假正例率 假阳性率 误报率",
    "fnr": "假负率 假负例率 假阴性率 漏报率",
    "npv": "阴性预测值",
    "f1": "F1分数 F1值 F1得分",
    "mcc": "马修斯相关系数",
    "kappa": "Kappa系数 卡帕系数",
    "youden": "约登指数",
    "lift": "提升度",
    "lr_positive": "阳性似然比",
    "lr_negative": "阴性似然比",
    "flag_rate": "标记率 告警率",
    "flagged": "标记数 告警数",
    "cost": "代价 总代价 成本",
    "value_recall": "金额召回率",
    "value_precision": "金额精确率",
    "roc_auc": "曲线下面积 ROC曲线下面积 AUC值",
    "gini": "基尼系数",
    "ks": "KS值 KS统计量",
    "average_precision": "平均精确率 平均精度 PR曲线下面积",
    "partial_auc_raw": "部分AUC",
    "partial_auc_mcclish": "标准化部分AUC",
    "prediction_bias": "预测偏差",
    "brier": "Brier分数 布里尔分数",
    "brier_miscalibration": "Brier校准误差项",
    "brier_discrimination": "Brier区分度项",
    "brier_uncertainty": "Brier不确定性项",
    "log_loss": "对数损失 交叉熵",
    "ece": "期望校准误差 校准误差",
    "calibration_slope": "校准斜率",
    "calibration_intercept": "校准截距",
    "roc_auc_hand_till": "一对一AUC",
    "top_k_accuracy": "TopK准确率",
    "quadratic_kappa": "二次加权Kappa",
    "linear_kappa": "线性加权Kappa",
    "hierarchical_precision": "层级精确率",
    "hierarchical_recall": "层级召回率",
    "hierarchical_f1": "层级F1",
    "hamming_loss": "汉明损失",
    "subset_accuracy": "子集准确率",
    "f1_samples": "样本平均F1",
    "label_ranking_average_precision": "标签排序平均精确率",
    "coverage_error": "覆盖误差",
    "ranking_loss": "排序损失",
    "coverage": "覆盖率",
    "net_benefit": "净收益",
}
BY_CHINESE_NAME = {chinese.lower(): name for name, own in NAMES.items() for chinese in own.split()}
_AVERAGES = {"宏": "macro", "微": "micro", "加权": "weighted"}


def in_english(name: str) -> str:
    """A metric's name, such as 召回率 or 宏平均 F1, as the catalogue spells it. Any other only loses its full width."""
    if name.isascii():
        return name
    plain = half_width(name[:200]).strip().lower()
    folded = re.sub(r"[\s-]+", "", plain)
    if folded in BY_CHINESE_NAME:
        return BY_CHINESE_NAME[folded]
    if top := re.fullmatch(r"(?:top|前)(\d+)准确率", folded):
        return f"top_{top[1]}_accuracy"
    if beta := re.fullmatch(r"(f[\d.]+)(?:分数|值|得分)", folded):
        return beta[1]
    for chinese, how in _AVERAGES.items():
        words = f"(?:{chinese}(?:平均)?|{how})"
        if average := re.fullmatch(rf"{words}[\s_]*(.+)", plain) or re.fullmatch(rf"(.+?)[\s_]*\(?{words}\)?", plain):
            return f"{in_english(average[1])}_{how}"
    return half_width(name)

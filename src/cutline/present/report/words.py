"""The fixed words of a page. The templates hold none of their own, so that the catalogue finds them all."""

from cutline.messages import message

WORDS = {
    "explore": message("Try another threshold"),
    "in_force": message("The threshold in force"),
    "how_to_explore": message("Each stop of the slider is a real threshold. The dot follows it, and can be dragged."),
    "reset": message("Reset"),
    "flag_more": message("flag more"),
    "flag_fewer": message("flag fewer"),
    "flagged": message("flagged"),
    "not_flagged": message("not flagged"),
    "positive": message("positive"),
    "negative": message("negative"),
    "tp": message("true positives (TP)"),
    "fn": message("false negatives (FN)"),
    "fp": message("false positives (FP)"),
    "tn": message("true negatives (TN)"),
    "allowed": message("allowed"),
    "curves": message("Curves"),
    "provenance": message("How this was made"),
    "command": message("Command"),
    "findings": message("What to watch"),
}

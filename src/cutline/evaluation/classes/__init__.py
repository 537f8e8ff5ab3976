"""The evaluation of multiclass and multilabel tasks."""

"""Which of the metadata given to a wrapper's `fit` go on to its estimator."""

import warnings
from typing import Any

from sklearn import get_config
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from cutline.messages import in_force, message


def for_estimator(wrapper: Any, own: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    """The keywords of the estimator's `fit`. The wrapper itself uses the `own` metadata, and not the `others`."""
    own = {name: column for name, column in own.items() if column is not None}
    if get_config()["enable_metadata_routing"]:
        return dict(process_routing(wrapper, "fit", **own, **others).estimator.fit)
    estimator, params = wrapper.estimator, dict(others)
    if isinstance(estimator, BaseSearchCV):
        if "groups" in own and get_routing_for_object(estimator.cv).consumes("split", ["groups"]):
            params["groups"] = own["groups"]
        # A search hands its weights to the estimator inside it.
        estimator = estimator.estimator
    if "sample_weight" not in own:
        return params
    if has_fit_parameter(estimator, "sample_weight"):
        return params | {"sample_weight": own["sample_weight"]}
    warnings.warn(
        in_force(
            message(
                "{name}.fit takes no sample_weight, so the weights bear only on the threshold.",
                name=type(estimator).__name__,
            )
        ),
        stacklevel=3,
    )
    return params

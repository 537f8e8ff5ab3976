"""The catalogue of metrics, and their formulas."""

# Importing a module registers its metrics, so this is the order of the catalogue.
from cutline.metrics import decisions, ranking, probabilities, over_classes, abstention, net_benefit  # noqa: F401, I001

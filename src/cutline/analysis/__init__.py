"""From counts to records: evaluations, comparisons, choices and findings."""

"""What a tally knows of the rows that it left out, as a part of its JSON header."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutline.counts.labelling import Labelling
from cutline.counts.rows import Rows
from cutline.messages import message


def dropped_document(rows: Rows) -> dict[str, Any]:
    """The header's keys. There are none where no row was dropped."""
    if not rows.dropped:
        return {}
    if (histogram := rows.labelling) is None:
        return {"dropped": rows.dropped}
    # JSON has no infinity, which stands for the ends of no rows and for a square that overflowed.
    arrays = {
        "floors": histogram.floors,
        "sums": histogram.sums,
        "ends": np.array([histogram.labelled_ends, histogram.unlabelled_ends]),
    }
    labelling = {name: np.nan_to_num(values).tolist() for name, values in arrays.items()}
    return {
        "dropped": rows.dropped,
        "labelling": labelling | {"digits": histogram.digits, "by_class": histogram.by_class},
    }


def with_stored_dropped(rows: Rows, header: Any) -> Rows:
    """The rows, with what `dropped_document` wrote into a header that has been validated. Damage raises ValueError."""
    dropped, stored = header.dropped or 0, header.labelling
    if dropped < 0:
        raise ValueError(message("its count of dropped rows is wrong"))
    if stored is None:
        return replace(rows, dropped=dropped)
    floors, sums, ends = (np.array(values, np.float64) for values in (stored.floors, stored.sums, stored.ends))
    shaped = sums.shape == (4, len(floors)) and ends.shape == (2, 2)
    if not (shaped and (sums >= 0).all() and (np.diff(floors) > 0).all() and stored.digits in range(1, 54)):
        raise ValueError(message("its histogram of unlabelled rows is wrong"))
    labelled, unlabelled = ((low, high) for low, high in ends.tolist())
    return replace(
        rows, dropped=dropped, labelling=Labelling(floors, sums, labelled, unlabelled, stored.digits, stored.by_class)
    )

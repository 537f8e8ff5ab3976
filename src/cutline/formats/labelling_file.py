"""What a tally knows of the rows that it left out, as a part of its JSON header."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutline.counts.labelling import Labelling
from cutline.counts.rows import Rows


def dropped_document(rows: Rows) -> dict[str, Any]:
    """The header's keys. There are none where no row was dropped."""
    if not rows.dropped:
        return {}
    if (own := rows.labelling) is None:
        return {"dropped": rows.dropped}
    # JSON has no infinity, which stands for the ends of no rows and for a square that overflowed.
    arrays = {"floors": own.floors, "sums": own.sums, "ends": np.array([own.labelled_ends, own.unlabelled_ends])}
    labelling = {name: np.nan_to_num(values).tolist() for name, values in arrays.items()}
    return {"dropped": rows.dropped, "labelling": labelling | {"digits": own.digits, "by_class": own.by_class}}


def with_stored_dropped(rows: Rows, header: dict[str, Any]) -> Rows:
    """The rows, with what `dropped_document` wrote. Damage raises ValueError, TypeError or LookupError."""
    dropped, stored = header.get("dropped", 0), header.get("labelling")
    if type(dropped) is not int or dropped < 0:
        raise ValueError("its count of dropped rows is wrong")
    if stored is None:
        return replace(rows, dropped=dropped)
    floors, sums, ends = (np.array(stored[name], np.float64) for name in ("floors", "sums", "ends"))
    shaped = floors.ndim == 1 and sums.shape == (4, len(floors)) and ends.shape == (2, 2)
    if not (shaped and (sums >= 0).all() and (np.diff(floors) > 0).all() and stored["digits"] in range(1, 54)):
        raise ValueError("its histogram of unlabelled rows is wrong")
    labelled, unlabelled = ((low, high) for low, high in ends.tolist())
    labelling = Labelling(floors, sums, labelled, unlabelled, int(stored["digits"]), bool(stored["by_class"]))
    return replace(rows, dropped=dropped, labelling=labelling)

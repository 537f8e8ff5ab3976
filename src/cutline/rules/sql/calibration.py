"""The parts of a calibration map as SQL, worked out in the order that Python takes."""

from cutline.rules.calibration_map import LARGEST_SCORE, Curve, Link
from cutline.rules.sql import terms
from cutline.rules.sql.terms import Term


def linked(link: Link, value: Term) -> Term:
    """A link of a score or, for any link but "score", of a probability."""
    if link.name == "score":
        return terms.clipped(value, -LARGEST_SCORE, LARGEST_SCORE)
    logarithm = terms.ln(terms.total([value, terms.double(link.above_zero)]))
    if link.name == "log":
        return logarithm
    complement = terms.total([terms.difference(terms.double(1), value), terms.double(link.below_one)])
    return terms.difference(logarithm, terms.ln(complement))


def on_curve(curve: Curve, value: Term) -> Term:
    def piece(knot: float, level: float, slope: float) -> Term:
        run = terms.total([value, terms.double(-knot)]) if knot <= 0 else terms.difference(value, terms.double(knot))
        return terms.total([terms.double(level), terms.product(terms.double(slope), run if knot else value)])

    *earlier, last = map(piece, curve.knots.tolist(), curve.levels.tolist(), curve.slopes.tolist())
    ends = [terms.compared(value, "<", terms.double(knot)) for knot in curve.knots[1:-1].tolist()]
    return terms.case(list(zip(ends, earlier, strict=True)), last) if earlier else last

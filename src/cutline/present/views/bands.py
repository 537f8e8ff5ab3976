"""What is shown of an evaluation's bands."""

from math import isnan

from cutline.evaluation.basis import counts_rows
from cutline.evaluation.records import Band, BinaryEvaluation
from cutline.messages import amount, joined, message
from cutline.metrics.titles import metric_name
from cutline.present.figures import decimals, fixed, p_text
from cutline.present.outline import About, Grid, Section
from cutline.present.views.tables import EVERYTHING, not_shown

_MOST_BANDS = 50
_MARKS = {"": "", "above": message("above"), "below": message("below")}


def band_sections(evaluation: BinaryEvaluation, about: About) -> list[Section]:
    """The table of bands, if there are any."""
    if not evaluation.bands:
        return []
    bands, probabilities = (
        evaluation.bands[: None if about.everything else _MOST_BANDS],
        evaluation.settings.probabilities,
    )
    headers = [
        message("band"),
        message("rows"),
        message("positives"),
        message("rate ({level:percent})", level=evaluation.settings.confidence),
        message("mean score"),
        metric_name("lift"),
        message("cum. recall"),
        metric_name("ks"),
        "p" if probabilities else "",
        "",
    ]
    # One number of decimals for all, so that a column can be read downwards. It resolves the narrowest interval.
    places = min(max(decimals(band.rate) for band in bands), 4 if max(band.rows for band in bands) < 10_000 else 6)
    rows = [_cells(band, places, probabilities=probabilities) for band in bands]
    if about.everything:
        headers[-1:-1] = [message("cum. share"), message("rate below"), message("min score"), message("max score")]
        for band, cells in zip(bands, rows, strict=True):
            shares = [_share(band.cumulative_share), _rate(band.rate_below, places)]
            cells[-1:-1] = [*shares, f"{band.min_score:.6g}", f"{band.max_score:.6g}"]
    remarks = [
        ""
        if counts_rows(evaluation.cells)
        else message("Rows and positives are as counted, and the rest is by weight."),
        message("The mean score is a probability.") if probabilities and not evaluation.scale.is_plain else "",
        message("A small p says that the rate is above the mean score.") if probabilities else "",
    ]
    if probabilities and any(not band.status and _looks_missed(band, evaluation.settings.confidence) for band in bands):
        remarks.append(
            message(
                "A mark needs a miss that matters, and allows for the number of bands. The p and the intervals do not."
            )
        )
    lines = [*([joined(remarks)] if any(remarks) else []), *not_shown(len(evaluation.bands) - len(bands))]
    if not about.everything:
        lines.append(message("{how} gives more columns.", how=EVERYTHING))
    grid = Grid(headers, rows, "l" + "r" * (len(headers) - 2) + "n")
    return [Section("bands", message("Each band, riskiest first"), grid, lines)]


def _looks_missed(band: Band, confidence: float) -> bool:
    """Whether the band's own interval or p-value sets its rate apart from its mean score."""
    outside = band.mean_score < band.rate.low or band.mean_score > band.rate.high
    return outside or (band.p_value is not None and band.p_value < 1 - confidence)


def _cells(band: Band, places: int, *, probabilities: bool) -> list[str]:
    value, low, high = (_rate(rate, places) for rate in (band.rate.value, band.rate.low, band.rate.high))
    return [
        band.name,
        amount(band.rows),
        amount(band.positives),
        value if isnan(band.rate.low) else message("{value} ({low} to {high})", value=value, low=low, high=high),
        _rate(band.mean_score, places) if probabilities else amount(band.mean_score),
        "-" if isnan(band.lift) else fixed(band.lift, 2),
        _share(band.cumulative_recall),
        "-" if isnan(band.ks) else fixed(band.ks),
        p_text(band.p_value),
        _MARKS[band.status],
    ]


def _rate(rate: float, places: int) -> str:
    return "-" if isnan(rate) else fixed(rate, places)


def _share(share: float) -> str:
    return "-" if isnan(share) else f"{share:.1%}"

"""What is shown of a look for drift."""

from dataclasses import replace
from functools import partial
from math import isfinite, isnan

from cutline.drifting.drift_record import RATE_MARGIN, WORST_FIRST, DriftRecord, PsiBand, RateShift, ScoreShift, Shift
from cutline.messages import amount, counted, joined, listed, message, plural, threshold_text
from cutline.present.charts import Draw
from cutline.present.charts.subject import place_among
from cutline.present.figures import fixed, range_text, rounded_up, share_text, value_text, with_range
from cutline.present.first_screen import Badge, FirstScreen, Tile, tiles_caption
from cutline.present.outline import Grid, Outline, Section, full_stop
from cutline.present.view import PagePlan, View
from cutline.present.views.tables import EVERYTHING, MOST_ROWS, not_shown
from cutline.uncertainty.estimate import Estimate

_STATUSES = {"stable": message("stable"), "shifted": message("shifted"), "inconclusive": message("inconclusive")}
_BADGES = {
    "stable": Badge(message("Stable"), "good"),
    "shifted": Badge(message("Shifted"), "bad"),
    "inconclusive": Badge(message("Inconclusive"), "unsure"),
}
_PSI = message("PSI")


class DriftView(View[DriftRecord]):
    """The verdict, each test, the bands, and each period or slice."""

    kind = message("Drift")

    def outline(self) -> Outline:
        record, whole = self.record, self.record.whole
        sizes = message(
            "{new} against a reference of {reference}.",
            new=counted(whole.rows, "new row"),
            reference=counted(whole.reference_rows, "row"),
        )
        context: list[str] = [joined([sizes, full_stop(record.watch.rule) if record.watch.rule else ""])]
        context += self._beneath_the_verdict()
        sections = [self._scores(), *self._rates(), *self._bands(), *map(self._slices, record.slices)]
        notes = list(record.notes)
        if record.status == "shifted":
            notes.append(
                message("A shift in the scores need not make the decisions worse. Check them once labels arrive.")
            )
        return Outline(self._headline(), context, None, sections, notes)

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        from cutline.present.charts import drift

        record, score = self.record, self.record.whole.leading_score
        if of is not None:
            labels = [label for label in record.watch.labels if label is not None]
            score = record.whole.scores[place_among(labels, of, message("labels"))]
        bands = score.bands(record.watch.scale)
        title = self._bands_title(score)
        return {
            "bands": partial(drift.bands_chart, bands, list(map(self._band_name, bands)), title, score.psi),
            "decisions": partial(drift.decisions_chart, record),
            "psi": partial(drift.psi_chart, record, of),
            "flag_rate": partial(drift.flag_rate_chart, record),
        }

    def page_plan(self, outline: Outline) -> PagePlan:
        charts = self.charts()
        beside: dict[str, list[Draw]] = {"bands": [charts["bands"]], "decisions": [charts["decisions"]]}
        for column in self.record.slices:
            beside[f"by {column}"] = [partial(charts[name], by=column) for name in ("psi", "flag_rate")]
        return PagePlan([(part, beside.get(part.key, [])) for part in outline.sections], [], len(outline.sections))

    def first_screen(self, outline: Outline) -> FirstScreen:
        whole, watch = self.record.whole, self.record.watch
        score = whole.leading_score
        gloss = message("of {score}; stable up to {margin:g}", score=self._score_name(score), margin=watch.margin)
        tiles = [Tile(_PSI, value_text(score.psi), range_text(score.psi), gloss)]
        if (rate := whole.flag_rate) is not None:
            gloss = message("{share} in the reference", share=share_text(rate.reference))
            tiles.append(Tile(message("Flag rate"), share_text(rate.new), "", gloss))
            if not isnan(rate.ratio.value):
                gloss = message("new flag rate over the reference's")
                tiles.append(Tile(message("Ratio"), value_text(rate.ratio), range_text(rate.ratio), gloss))
        caption = tiles_caption(message("On the new rows"), watch.confidence)
        return FirstScreen(outline.headline, outline.context, tiles, caption, _BADGES[self.record.status])

    def _headline(self) -> str:
        record, whole = self.record, self.record.whole
        if record.status == "inconclusive":
            return message(
                "Inconclusive: this data shows {what} neither stable nor shifted",
                what=self._subjects(whole, "inconclusive"),
            )
        if record.status == "stable":
            verdict = message(
                "Stable: this data shows {what} to be within the margin", what=self._subjects(whole, "stable")
            )
        elif whole.status == "shifted":
            verdict = message("Shifted: this data shows {what} to have moved", what=self._subjects(whole, "shifted"))
        else:
            verdict = message("Shifted: this data shows a move in {slices}", slices=listed(record.shifted_slices, 3))
        return message("{verdict}, with {level:percent} confidence", verdict=verdict, level=record.watch.confidence)

    def _beneath_the_verdict(self) -> list[str]:
        """What would settle an inconclusive PSI, or the slices that a stable whole says nothing of."""
        record = self.record
        unsettled = [score.psi.high for score in record.whole.scores if score.status == "inconclusive"]
        if record.status == "inconclusive" and unsettled and all(map(isfinite, unsettled)):
            return [
                message(
                    "Next: gather more rows. On these, the scores count as stable only with {margin:--margin} or more.",
                    margin=rounded_up(max(unsettled)),
                )
            ]
        count = sum(shift.status == "inconclusive" for shifts in record.slices.values() for shift in shifts.values())
        if record.status != "stable" or not count:
            return []
        return [
            plural(
                "That is of all the rows together: {count:,} slice is inconclusive.",
                "That is of all the rows together: {count:,} slices are inconclusive.",
                count=count,
            )
        ]

    def _subjects(self, shift: Shift, status: str) -> str:
        """The scores and the rates that have this status, in a phrase."""
        scores, rates = ([test for test in tests if test.status == status] for tests in (shift.scores, shift.rates))
        phrases: list[str] = []
        if scores:
            labels = [score.label for score in shift.scores if score.status == status]
            some = message("the scores of {labels}", labels=listed(labels, 2))
            phrases.append(message("the scores") if len(scores) == len(shift.scores) else some)
        if rates and shift.flag_rate:
            phrases.append(message("the flag rate"))
        elif rates:
            decisions = [rate.decision for rate in shift.rates if rate.status == status]
            some = plural("the share of {names}", "the shares of {names}", count=len(rates), names=listed(decisions, 2))
            phrases.append(message("each decision's share") if len(rates) == len(shift.rates) else some)
        return listed(phrases, quoted=False)

    def _score_name(self, score: ScoreShift) -> str:
        if self.record.watch.task == "multiclass":
            return message("the top score")
        return self.about.score if score.label is None else score.label

    def _interval_header(self) -> str:
        return message("{level:percent} interval", level=self.record.watch.confidence)

    def _most(self, count: int) -> int:
        return count if self.about.everything else min(count, MOST_ROWS)

    def _scores(self) -> Section:
        scores = sorted(self.record.whole.scores, key=lambda score: (WORST_FIRST.index(score.status), -score.psi.value))
        rows = [
            [self._score_name(score), value_text(score.psi), range_text(score.psi), _STATUSES[score.status]]
            for score in scores[: self._most(len(scores))]
        ]
        margin = self.record.watch.margin
        lines: list[str] = [message("Stable is a PSI shown to be at most {margin:g}.", margin=margin)]
        lines += self._unsettled([(score.status, score.psi.low > margin) for score in scores])
        if not self.record.watch.rule:
            lines.append(message("PSI can miss a move in the tail. Give {--threshold} to judge the flag rate too."))
        grid = Grid([message("score"), _PSI, self._interval_header(), ""], rows, "lrrl")
        return Section("scores", message("The scores"), grid, [*lines, *not_shown(len(scores) - len(rows))])

    def _unsettled(self, tests: list[tuple[str, bool]]) -> list[str]:
        """Why some tests are inconclusive, from each one's status and whether its interval is past the margin."""
        past = [is_past for status, is_past in tests if status == "inconclusive"]
        if any(past):
            return [message("Among so many tests, an interval just past the margin may be chance.")]
        return [message("More rows, new or in the reference, may tell.")] if past else []

    def _rates(self) -> list[Section]:
        if not (rates := worst_rates(self.record.whole)):
            return []
        rows = [
            [
                message("flagged") if rate.decision is None else rate.decision,
                share_text(rate.reference),
                share_text(rate.new),
                "-" if isnan(rate.ratio.value) else fixed(rate.ratio.value, 2),
                _ratio_range(rate.ratio),
                _STATUSES[rate.status],
            ]
            for rate in rates[: self._most(len(rates))]
        ]
        low, high = 1 - RATE_MARGIN, 1 + RATE_MARGIN
        lines: list[str] = [message("Stable is a ratio shown to be from {low:g} to {high:g}.", low=low, high=high)]
        if any(not rate.reference for rate in rates):
            lines.append(message("A share that is 0 in the reference has no ratio, and cannot be shown to be stable."))
        lines += self._unsettled([(rate.status, rate.ratio.low > high or rate.ratio.high < low) for rate in rates])
        headers = [message("decision"), message("reference"), message("new"), message("ratio")]
        grid = Grid([*headers, self._interval_header(), ""], rows, "lrrrrl")
        return [Section("decisions", message("The decisions"), grid, [*lines, *not_shown(len(rates) - len(rows))])]

    def _bands_title(self, score: ScoreShift) -> str:
        return message("Share of the rows by band of {score}", score=self._score_name(score))

    def _band_name(self, band: PsiBand) -> str:
        low, high = (None if edge is None else threshold_text(edge) for edge in (band.low, band.high))
        if low is None:
            return message("under {edge}", edge=high)
        return message("over {edge}", edge=low) if high is None else message("{low} to {high}", low=low, high=high)

    def _bands(self) -> list[Section]:
        """The bands of the leading score or, with everything, of each."""
        whole = self.record.whole
        leading = self._bands_of(whole.leading_score, "bands")
        others = [score for score in whole.scores if score is not whole.leading_score]
        if self.about.everything or not others:
            return [leading, *(self._bands_of(score, f"bands:{score.label}") for score in others)]
        return [replace(leading, lines=[message("{how} gives the bands of every label.", how=EVERYTHING)])]

    def _bands_of(self, score: ScoreShift, key: str) -> Section:
        rows = [
            [self._band_name(band), share_text(band.reference), share_text(band.new), fixed(band.psi)]
            for band in score.bands(self.record.watch.scale)
        ]
        grid = Grid([message("band"), message("reference"), message("new"), _PSI], rows, "lrrr")
        return Section(key, self._bands_title(score), grid)

    def _slices(self, column: str) -> Section:
        shifts = self.record.slices[column]
        shown = shown_slices(shifts, len(shifts) if self.about.everything else 2 * MOST_ROWS)
        has_flags = self.record.whole.flag_rate is not None
        rows = []
        for name, shift in shown.items():
            cells = [name, amount(shift.rows), with_range(shift.leading_score.psi)]
            if (rate := shift.flag_rate) is not None:
                cells += [share_text(rate.new), _ratio_range(rate.ratio)]
            status: str = _STATUSES[shift.status]
            if shift.status == "shifted" and len(shift.tests) > 2:
                status = message("shifted: {what}", what=self._subjects(shift, "shifted"))
            rows.append([*cells, status])
        headers = [column, message("rows"), message("largest PSI") if len(self.record.whole.scores) > 1 else _PSI]
        headers += [message("flagged"), message("ratio")] if has_flags else []
        alike = sum(shift.like_for_like for shift in shifts.values())
        against = message("Each is set against the whole reference, so one that always differed shows as shifted.")
        if alike:
            against = message("Each is set against the same slice of the reference.")
        if 0 < alike < len(shifts):
            against = message("Each is set against the same slice of the reference or, with none, against all of it.")
        lines = [against, message("The statuses allow for the number of slices, and the intervals do not.")]
        grid = Grid([*headers, ""], rows, "l" + "r" * (len(headers) - 1) + "l")
        title = message("By {column}", column=column)
        return Section(f"by {column}", title, grid, [*lines, *not_shown(len(shifts) - len(shown))])


def worst_rates(shift: Shift) -> list[RateShift]:
    """The rates by their status, and then by how many rows have moved."""
    return sorted(shift.rates, key=lambda rate: (WORST_FIRST.index(rate.status), -abs(rate.new - rate.reference)))


def shown_slices(shifts: dict[str, Shift], most: int) -> dict[str, Shift]:
    """The shifted slices and then the last ones, as far as there is room, in their own order."""
    kept = set(sorted(shifts, key=lambda name: shifts[name].status == "shifted")[-most:])
    return {name: shift for name, shift in shifts.items() if name in kept}


def _ratio_range(ratio: Estimate) -> str:
    return "" if isnan(ratio.low) else message("{low} to {high}", low=fixed(ratio.low, 2), high=fixed(ratio.high, 2))

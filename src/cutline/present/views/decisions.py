"""What is shown of a review band, of abstention and of a threshold for each group."""

from dataclasses import replace
from functools import partial
from math import isnan
from typing import cast

import numpy as np

from cutline.choosing.choice_record import ChoiceRecord
from cutline.counts.arrays import Array
from cutline.evaluation.basis import basis
from cutline.evaluation.curves import Stops
from cutline.messages import amount, joined, listed, message, percent
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.charts import Draw
from cutline.present.figures import figure_text, shown_threshold, with_range
from cutline.present.first_screen import FirstScreen, metric_tiles
from cutline.present.outline import Grid, Outline, Section, full_stop
from cutline.present.view import PagePlan, View
from cutline.present.views.choice import ChoiceView
from cutline.present.views.forecast import expected_section, guarantee_price, telling_metrics
from cutline.present.views.periods import period_sections, periods_sentence
from cutline.present.views.promises import ONE_PART, goal_sentence, promises
from cutline.present.views.tables import MOST_ROWS, header_with_level, not_shown
from cutline.present.views.values import value_sections
from cutline.rules.per_group import PerGroup

_ZONE_NAMES = (message("clear"), message("review"), message("flag"))


class BandView(ChoiceView):
    """Two thresholds, and the three zones that they make."""

    def outline(self) -> Outline:
        outline, choice = super().outline(), self.record
        review, context = choice.selections["review"], list(outline.context)
        if choice.goal.promised:
            context.insert(-1, message("The bounds hold together: they share the risk."))
        bounded = [bound.metric.name for bound in choice.goal.requirements if bound.review]
        forecasts = [
            joined([metric_name(name), with_range(review.expected[name], total=find(name).total)])
            for name in dict.fromkeys([*bounded, "flag_rate"])
            if not isnan(review.expected[name].value)
        ]
        lines: list[str] = (
            [
                message(
                    "On new data, expect of the flagged and reviewed rows together: {figures}.",
                    figures=listed(forecasts, 9, quoted=False),
                )
            ]
            if forecasts
            else []
        )
        if (in_sample := review.options.get("in_sample")) and in_sample.threshold != review.threshold:
            rows = _zones(choice)[1:, 0].sum() - in_sample.counts.tp - in_sample.counts.fp
            if rows > 0:
                lines.append(
                    message(
                        "The review guarantee's price: {rows:amount} more rows than with {--in-sample:on}.", rows=rows
                    )
                )
        sections = [_zones_section(choice, lines), *outline.sections]
        return replace(outline, context=[_zones_sentence(choice), *context], sections=sections)

    def first_screen(self, outline: Outline) -> FirstScreen:
        screen = super().first_screen(outline)
        return screen._replace(sentences=list(outline.context))

    def sections_before_explorer(self) -> int:
        return 2

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        from cutline.present.charts.decisions import zones

        return {"zones": partial(zones, self.subject(), self.record.policy.rule.review_threshold)} | super().charts(of)

    def page_plan(self, outline: Outline) -> PagePlan:
        plan = super().page_plan(outline)
        beside = {"zones": [self.charts()["zones"]], "expected": []}
        return plan._replace(sections=[(part, beside.get(part.key, charts)) for part, charts in plan.sections])


def _zones(choice: ChoiceRecord) -> Array:
    return np.asarray(choice.zones)


def _zones_sentence(choice: ChoiceRecord) -> str:
    cleared, reviewed, flagged = _zones(choice)[:, 0] / _zones(choice)[:, 0].sum()
    if not reviewed:
        return message("One threshold meets all the bounds: it flags {flagged:percent} of the rows.", flagged=flagged)
    return message(
        "That flags {flagged:percent} of the rows, sends {reviewed:percent} for review and clears {cleared:percent}.",
        flagged=flagged,
        reviewed=reviewed,
        cleared=cleared,
    )


def _zones_section(choice: ChoiceRecord, lines: list[str]) -> Section:
    zones = _zones(choice)
    rows = [
        [
            name,
            amount(size),
            amount(positives),
            percent(positives / size) if size else "-",
            percent(positives / (zones[:, 1].sum() or 1)),
        ]
        for name, (size, positives) in reversed(list(zip(_ZONE_NAMES, zones.tolist(), strict=True)))
    ]
    headers: list[str] = [
        message("zone"),
        message("rows"),
        message("positives"),
        message("positive rate"),
        message("of all positives"),
    ]
    return Section(
        "zones",
        message("The zones, {basis}", basis=basis(choice.evaluation.cells)),
        Grid(headers, rows, "lrrrr"),
        lines,
    )


class _OwnLayout(ChoiceView):
    """A choice with no one threshold on the score, and so with no explorer and none of the usual curves."""

    def page_plan(self, outline: Outline) -> PagePlan:
        return View.page_plan(self, outline)

    def first_screen(self, outline: Outline) -> FirstScreen:
        choice = self.record
        tiles = metric_tiles(self._names(), choice.expected)
        caption = message("Expected on new rows, with {level:percent} ranges", level=choice.goal.confidence)
        return FirstScreen(outline.headline, outline.context, tiles, caption)

    def _names(self) -> list[str]:
        choice = self.record
        return list(choice.expected) if choice.policy.rule.abstains else telling_metrics(choice.goal, choice.expected)

    def _headline(self) -> tuple[str, list[str]]:
        """The decision in a sentence, and the rule beneath it where that is another."""
        choice = self.record
        if not choice.policy.rule.abstains:
            return self.rule_text(), [] if choice.zones is None else [_zones_sentence(choice)]
        coverage, accuracy = (choice.evaluation.metrics[name].value for name in ("coverage", "accuracy"))
        floors = [
            bound.bound
            for bound in choice.goal.promised
            if bound.metric.name == "accuracy" and not bound.is_ceiling and bound.part is None
        ]
        all_promised = not any(each.shared for each in choice.selections.values()) and not any(
            bound.part for bound in choice.goal.requirements
        )
        if floors and all_promised:
            text = message(
                "Decide {coverage:percent} of the rows automatically, at least {floor:percent} of them rightly",
                coverage=coverage,
                floor=max(floors),
            )
        else:
            text = message(
                "Decide {coverage:percent} of the rows automatically; here, {accuracy:percent} of those are right",
                coverage=coverage,
                accuracy=accuracy,
            )
        return text, [full_stop(self.rule_text())]


class AbstentionView(_OwnLayout):
    """When a row is decided automatically, and what deciding more or fewer would give."""

    def outline(self) -> Outline:
        choice, (headline, context) = self.record, self._headline()
        in_sample = choice.selection and choice.selection.options.get("in_sample")
        lines = guarantee_price(choice, in_sample.values[choice.goal.objective.name] if in_sample else None)
        sections = [expected_section(choice, self._names(), lines, self.about), self._trade_off()]
        context += [goal_sentence(choice.goal), *promises(choice)]
        return self._outline(headline, context, sections)

    def _trade_off(self) -> Section:
        stops = self._stops
        shares, chosen = stops.values("flag_rate"), stops.place_of(self.record.policy.rule.threshold)
        places = sorted({chosen, *(int(np.abs(shares[:-1] - share).argmin()) for share in (0.25, 0.5, 0.75, 0.9, 1))})
        rows = [
            [
                shown_threshold(stops.threshold_from(int(stops.starts[place]))),
                figure_text("coverage", shares[place]),
                figure_text("accuracy", stops.values("precision")[place]),
                amount(stops.counts.fp[place]),
                message("chosen") if place == chosen else "",
            ]
            for place in reversed(places)
        ]
        grid = Grid(
            [message("threshold"), metric_name("coverage"), metric_name("accuracy"), message("wrong"), ""],
            rows,
            "rrrrn",
        )
        return Section(
            "coverage", message("Deciding more or fewer, {basis}", basis=basis(self.record.evaluation.cells)), grid
        )

    @property
    def _stops(self) -> Stops:
        assert self.record.trade_off is not None
        return self.record.trade_off

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        from cutline.present.charts.decisions import coverage

        bounds = [bound.bound for bound in self.record.goal.requirements if bound.metric.name == "accuracy"]
        return {"coverage": partial(coverage, self._stops, self.record.policy.rule.threshold, bounds)}


class GroupsView(_OwnLayout):
    """A threshold for each group, and what that gains over a common one."""

    def outline(self) -> Outline:
        choice, (headline, context) = self.record, self._headline()
        context += [goal_sentence(choice.goal), *promises(choice)]
        if any(bound.part is not None for bound in choice.goal.requirements):
            context.append(ONE_PART)
        if choice.goal.requirements:
            context.append(
                message("The bounds hold in each group that has its own threshold: each by itself, not all together.")
            )
        context += [periods_sentence(choice.periods)] if choice.periods else []
        sections = [] if choice.zones is None else [_zones_section(choice, [])]
        sections += [
            expected_section(
                choice, self._names(), [*guarantee_price(choice, choice.without_guarantee), *self._gain()], self.about
            ),
            self._groups(),
        ]
        sections += [
            *period_sections(choice.periods, choice.evaluation.cells, self.about),
            *value_sections(choice.evaluation),
        ]
        return self._outline(headline, context, sections)

    @property
    def _rule(self) -> PerGroup:
        return cast("PerGroup", self.record.policy.rule)

    def _gain(self) -> list[str]:
        gain, goal = self.record.gain, self.record.goal
        name, common = metric_name(goal.objective.name), shown_threshold(self._rule.common.threshold)
        if gain is None or isnan(gain.value) or isnan(self.record.expected[name].value):
            return []
        figure = with_range(gain, total=goal.objective.total)
        if gain.low > 0:
            return [
                message(
                    "Against the common threshold, {common}, the separate ones gain {figure} in {name} on new data.",
                    common=common,
                    figure=figure,
                    name=name,
                )
            ]
        text = message(
            "Against the common threshold, {common}, the separate ones gain nothing in {name}: the change on new data "
            "is {figure}.",
            common=common,
            name=name,
            figure=figure,
        )
        return [
            joined([text, message("What they buy is that the bounds hold in each group.") if goal.requirements else ""])
        ]

    def _groups(self) -> Section:
        choice, reviews = self.record, self._rule.review_threshold
        lead, *others = [
            name for name in self._names() if all(name in each.expected for each in choice.selections.values())
        ][:3]
        ordered = sorted(choice.selections.items(), key=lambda item: -item[1].weight)
        rows = [
            [
                name,
                amount(selection.weight),
                shown_threshold(selection.threshold),
                *([] if reviews is None else [shown_threshold(reviews[name])]),
                with_range(selection.expected[lead], total=find(lead).total),
                *(figure_text(other, selection.expected[other].value) for other in others),
                message("common") if selection.shared else "",
            ]
            for name, selection in (ordered if self.about.everything else ordered[: 2 * MOST_ROWS])
        ]
        headers: list[str] = [
            self._rule.column,
            message("rows"),
            message("threshold"),
            *([] if reviews is None else [message("review")]),
        ]
        headers += [header_with_level(lead, choice.evaluation), *map(metric_name, others), ""]
        grid = Grid(headers, rows, "l" + "r" * (len(headers) - 2) + "n")
        return Section(
            "groups", message("Each group, as expected on new data"), grid, not_shown(len(ordered) - len(rows))
        )

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        from cutline.present.charts.decisions import group_thresholds

        thresholds = {name: rule.threshold for name, rule in self._rule.tuned.items()}
        return {"groups": partial(group_thresholds, thresholds, self._rule.common.threshold)}

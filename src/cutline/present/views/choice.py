"""What is shown of a choice."""

from math import isnan
from typing import Any

from cutline.choosing.choice_record import Alternative, ChoiceRecord, Selection
from cutline.choosing.part_totals import with_totals
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.messages import joined, message, plural
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.charts.subject import Subject
from cutline.present.figures import decimals, figure_text, fixed, shown_threshold
from cutline.present.first_screen import FirstScreen, tiles_caption
from cutline.present.outline import Grid, Outline, Section, full_stop
from cutline.present.views.confusion import confusion_section, confusion_title
from cutline.present.views.each_threshold import each_section, forecast_tiles, goal_forecast, overall_metrics
from cutline.present.views.evaluated import EvaluatedView
from cutline.present.views.evaluation import EvaluationView, evaluation_view
from cutline.present.views.forecast import expected_section, on_this_sample, outlook, savings, telling_metrics
from cutline.present.views.periods import flags_per_period, period_sections, periods_sentence
from cutline.present.views.promises import ONE_PART, goal_in_brief, goal_sentence, promises
from cutline.present.views.tables import shown_notes
from cutline.present.views.values import value_found, value_sections

_ALTERNATIVES = {
    "chosen": message("chosen"),
    "in_sample": message("in-sample"),
    "stricter": message("stricter"),
    "looser": message("looser"),
    "default": message("default"),
    "nothing": message("flag nothing"),
}


class ChoiceView(EvaluatedView[ChoiceRecord]):
    """A chosen rule: what it promises, what to expect of it, and the alternatives."""

    kind = message("Decision")

    def outline(self) -> Outline:
        choice, evaluation, goal = self.record, self.record.evaluation, self.record.goal
        evaluated = evaluation_view(evaluation, self.about)
        context = [goal_sentence(goal), *promises(choice)]
        if any(bound.part is not None for bound in goal.requirements):
            context.append(ONE_PART)
        if len(choice.selections) > 1 and goal.promised:
            context.append(message("Each threshold has its own guarantee; they are not promised together."))
        context += [periods_sentence(choice.periods)] if choice.periods else []
        context.append(joined([full_stop(evaluated.headline()), evaluated.context()]))
        if (selection := choice.selection) is not None:
            names = telling_metrics(goal, choice.expected)
            cells = evaluation.cells
            sections = [
                expected_section(choice, names, outlook(choice, selection) + savings(choice), self.about),
                confusion_section(cells.counts, confusion_title(basis(cells))),
                _options_section(choice, selection, names[:4]),
            ]
        else:
            sections = self._of_classes(evaluated)
        sections[1:1] = [*period_sections(choice.periods, evaluation.cells, self.about), *value_sections(evaluation)]
        effects = joined([flags_per_period(choice.periods), value_found(evaluation)], "; ")
        headline = joined([joined([self.rule_text(), effects], ": "), goal_forecast(choice)], ". ")
        return self._outline(headline, context, sections)

    def _outline(self, headline: str, context: list[str], sections: list[Section]) -> Outline:
        """The outline, with the slices, findings and notes that every kind of choice ends with."""
        evaluation = self.record.evaluation
        slices = evaluation_view(evaluation, self.about).slice_sections()
        sections = [*sections, *on_this_sample(slices, self.record)]
        notes, where = shown_notes(evaluation, sections), basis(evaluation.cells)
        title = message("What stands out on this sample")
        if not counts_rows(evaluation.cells):
            title = message("{title}, {basis}", title=message("What stands out"), basis=where)
        return Outline(headline, context, evaluation.findings or None, sections, notes, title, findings_basis=where)

    def _of_classes(self, evaluated: EvaluationView[Any]) -> list[Section]:
        """The forecast for several classes or labels, and each one's figures."""
        choice, lines = with_totals(self.record), savings(self.record)
        if len(choice.selections) > 1 and choice.expected.keys() - self.record.expected.keys():
            lines.append(
                message("The total is the sum of those below. Its range takes their errors to be independent.")
            )
        names = overall_metrics(choice)
        sections = [expected_section(choice, names, lines, self.about)] if names else []
        sections += [each_section(choice, self.about)] if choice.selections else []
        in_sample = [] if choice.selections else evaluated.class_sections()
        return [*sections, *on_this_sample([*in_sample, *evaluated.split_sections()], choice)]

    def first_screen(self, outline: Outline) -> FirstScreen:
        choice, evaluation, sentences = self.record, self.record.evaluation, list(outline.context)
        cells, level = evaluation.cells, evaluation.settings.confidence
        if (counts := evaluation.confusion) is not None and counts.tp + counts.fp:
            effect = message(
                "{basis}, it finds {hits:amount} of {positives} and raises {alarms}.",
                basis=opening_basis(cells),
                hits=counts.tp,
                positives=plural("{count:amount} positive", "{count:amount} positives", count=counts.positives),
                alarms=plural("{count:amount} false alarm", "{count:amount} false alarms", count=counts.fp),
            )
            sentences[0] = joined([sentences[0], effect])
        evaluated, names = evaluation_view(evaluation, self.about), telling_metrics(choice.goal, choice.expected)
        tiles = evaluated.tiles(names, choice.expected) if choice.selection else forecast_tiles(choice)
        if tiles:
            where = basis(cells, message("on new data") if choice.periods else message("on as many new rows"))
            caption = message("Expected {basis}, with {level:percent} ranges", basis=where, level=level)
            return FirstScreen(outline.headline, sentences, tiles, caption)
        return FirstScreen(
            outline.headline, sentences, evaluated.tiles(names), tiles_caption(opening_basis(cells), level)
        )

    def subject(self, of: str | None = None) -> Subject:
        choice = self.record
        selection = choice.selection if of is None else choice.selections.get(of)
        return Subject(
            choice.evaluation,
            self.about,
            of,
            goal_metrics=self._goal_metrics(),
            chosen=selection,
            periods=choice.periods,
            policy=choice.policy,
            savings=choice.trade_off,
        )

    def rule_text(self) -> str:
        return self.record.policy.description

    def goal_text(self) -> str:
        return joined(
            [goal_in_brief(self.record.policy), *(bound.text for bound in self.record.goal.requirements)], ", "
        )

    def sections_before_explorer(self) -> int:
        return 1

    def _goal_metrics(self) -> list[str]:
        return [self.record.goal.objective.name, *(bound.metric.name for bound in self.record.goal.requirements)]


def _options_section(choice: ChoiceRecord, selection: Selection, names: list[str]) -> Section:
    evaluation = choice.evaluation
    values = {name: evaluation.metrics[name].value for name in names}
    options = {"chosen": Alternative(selection.threshold, evaluation.cells.counts, values, True)}
    options |= {key: selection.options[key] for key in _ALTERNATIVES if key in selection.options}

    def remark(option: Alternative) -> str:
        if option.qualifies:
            return ""
        meets = all(bound.met_by(option.counts) for bound in choice.goal.requirements if not bound.review)
        return message("not guaranteed") if meets else message("misses a bound")

    def cell(name: str, value: float) -> str:
        small = 0 < values[name] < 0.02 and not find(name).total and not isnan(value)
        return fixed(value, decimals(evaluation.metrics[name], 4)) if small else figure_text(name, value, 3)

    rows = [
        [
            _ALTERNATIVES[key],
            shown_threshold(option.threshold),
            *(cell(name, option.values[name]) for name in names),
            remark(option),
        ]
        for key, option in sorted(options.items(), key=lambda item: item[1].counts.tp + item[1].counts.fp)
        if key == "chosen" or option.threshold != selection.threshold
    ]
    grid = Grid(["", message("threshold"), *map(metric_name, names), ""], rows, "l" + "r" * (len(names) + 1) + "n")
    return Section("options", message("Other thresholds, {basis}", basis=basis(evaluation.cells)), grid)

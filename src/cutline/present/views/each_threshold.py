"""What is shown of a choice with a threshold for each label, or for each split of a hierarchy."""

from math import isnan

from cutline.choosing.choice_record import ChoiceRecord
from cutline.choosing.part_totals import in_sample, with_totals
from cutline.messages import joined, message
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.figures import figure_text, shown_threshold, with_range
from cutline.present.first_screen import MOST_TILES, Tile, metric_tile, metric_tiles
from cutline.present.outline import About, Grid, Section
from cutline.present.views.forecast import telling_metrics
from cutline.present.views.tables import MOST_ROWS, header_with_level, not_shown


def overall_metrics(choice: ChoiceRecord) -> list[str]:
    """The totals and averages over all classes that have a forecast, the goal's first."""
    stems = [*(metric.name for metric in choice.goal.metrics), "cost", "f1"]
    names = [name for stem in stems for name in (stem, f"{stem}_macro", f"{stem}_micro")]
    return [name for name in dict.fromkeys([*names, "accuracy"]) if name in choice.expected]


def _overall_goal(choice: ChoiceRecord) -> str | None:
    """The name of the goal's total or average, where it has a forecast."""
    names = (choice.goal.objective.name, f"{choice.goal.objective.name}_macro")
    return next((name for name in names if name in choice.expected and not isnan(choice.expected[name].value)), None)


def goal_forecast(choice: ChoiceRecord) -> str:
    """What to expect of the goal over several classes, in a sentence for a headline; nothing for a binary task."""
    if choice.selection is not None:
        return ""
    choice, metric = with_totals(choice), choice.goal.objective
    if name := _overall_goal(choice):
        figure = with_range(choice.expected[name], total=metric.total)
        return message("On new data, expect {metric} {figure}", metric=metric_name(name), figure=figure)
    forecasts = [each.expected[metric.name] for each in choice.selections.values()]
    if not forecasts or any(isnan(each.value) for each in forecasts):
        return ""
    if len(forecasts) == 1:
        figure = with_range(forecasts[0], total=metric.total)
        return message("On new data, expect {metric} {figure}", metric=metric_name(metric.name), figure=figure)
    least, most = (figure_text(metric.name, end(each.value for each in forecasts)) for end in (min, max))
    return message(
        "On new data, expect {metric} from {least} to {most}, by branch",
        metric=metric_name(metric.name),
        least=least,
        most=most,
    )


def forecast_tiles(choice: ChoiceRecord) -> list[Tile]:
    """Tiles for the forecast over all classes or, where the goal has none, for the goal in its worst parts."""
    choice, name = with_totals(choice), choice.goal.objective.name
    if _overall_goal(choice) or not choice.selections:
        return metric_tiles(overall_metrics(choice), choice.expected)
    forecasts = {part: choice.selections[part].expected[name] for part in _worst_first(choice)}
    tiles = {part: metric_tile(name, each) for part, each in forecasts.items() if not isnan(each.value)}
    return [tile._replace(title=joined([part, tile.title], ": ")) for part, tile in tiles.items()][:MOST_TILES]


def _worst_first(choice: ChoiceRecord) -> list[str]:
    sign = 1 if choice.goal.maximize else -1
    values = {part: each.expected[choice.goal.objective.name].value for part, each in choice.selections.items()}
    return sorted(values, key=lambda part: (isnan(values[part]), sign * values[part]))


def each_section(choice: ChoiceRecord, about: About) -> Section:
    """A row for each label's or branch's own threshold, worst first."""
    part, title = message("branch"), message("Each branch, as expected on new data")
    if choice.evaluation.task == "multilabel":
        part, title = message("label"), message("Each label, as expected on new data")
    lead, *others = telling_metrics(choice.goal, next(iter(choice.selections.values())).expected)[:3]
    names, rows = _worst_first(choice), []
    for name in names if about.everything else names[: 2 * MOST_ROWS]:
        selection = choice.selections[name]
        rows.append(
            [
                name,
                shown_threshold(selection.threshold),
                with_range(selection.expected[lead], total=find(lead).total),
                *(figure_text(other, selection.expected[other].value) for other in others),
                figure_text(lead, in_sample(choice, name, lead)),
                message("shared") if selection.shared else "",
            ]
        )
    headers = [part, message("threshold"), header_with_level(lead, choice.evaluation), *map(metric_name, others)]
    headers += [message("{metric} on this sample", metric=metric_name(lead)), ""]
    grid = Grid(headers, rows, "l" + "r" * (len(headers) - 2) + "n")
    return Section("thresholds", title, grid, not_shown(len(names) - len(rows)))

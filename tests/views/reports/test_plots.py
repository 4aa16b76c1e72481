from hypothesis import given, settings
from hypothesis import strategies as st

from phasegate_hooks.actions.reporting.figures import Figure, Reading
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import METRICS, Bar
from phasegate_hooks.views.reports import plots, tables

CHECK = Check("", "060", "M5", ("060.sh",), 0)


def reading(value, bar=None, **more):
    return Reading(Measurement("060", "loss", value, **more), bar)


def figure(before, after):
    return Figure(("060", "loss", None, after.measurement.slice, 1), CHECK, before, after)


def test_each_figure_stands_against_the_bar_of_its_day():
    old, new = (
        reading(0.2, Bar(METRICS["log_loss"], 0.3), low=0.1, high=0.4),
        reading(0.4, Bar(METRICS["log_loss"], 0.35)),
    )
    plot = plots.trend(figure(old, new), [old, new])
    first, last = plot.marks
    ticks = {text: y for y, text in plot.axis.ticks}
    assert (first.y, first.ends, last.y) == (ticks["0.2"], (ticks["0.1"], last.y), ticks["0.4"])
    assert first.y > last.y
    assert (first.kind, last.kind) == ("value", "miss")
    assert plot.bar_path == f"M56.0 {ticks['0.3']}H254.0L254.0 {plot.axis.at(0.35)}H452.0"
    row = tables.row(figure(old, new))
    assert (row.change.value, row.change.remark, row.bar) == ("+0.2000", "worse", "≤ 0.3 → 0.35")
    assert (row.before.interval, row.after.remark) == ("[0.1000, 0.4000]", "misses the bar")
    stale = tables.row(figure(old, new._replace(is_outdated=True)))
    assert (stale.after.remark, stale.change.value) == ("out of date", "")


@settings(max_examples=200)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
def test_any_finite_figures_fit_the_frame(values):
    readings = [reading(value, slice="a") for value in values]
    plot = plots.trend(found := figure(readings[0], readings[-1]), readings)
    assert all(8 <= mark.y <= 180 for mark in plot.marks)
    assert 1 <= len(plot.axis.ticks) <= 6
    (sliced,) = plots.slices([found])
    assert 0 <= sliced.rows[0].mark.x <= plots.WIDTH

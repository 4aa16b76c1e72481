"""Which model of a run is judged, and on which of its held-out sets."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from phasegate_hooks.capture.leaks import Leaks
from phasegate_hooks.capture.likeness import share
from phasegate_hooks.capture.models import Model, changed, like
from phasegate_hooks.capture.rows import Part, Rows
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.capture.trace import Call
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.runs import Capturing


class Choice(NamedTuple):
    model: Model
    why: Reason
    saved: Call | None
    """The fit whose files are the model."""


class Chooser:
    def __init__(
        self, name: str, wanted: Capturing, rows: Rows, place: Callable[[Call], str]
    ) -> None:
        self._rows = rows
        self._name = name
        self._wanted = wanted
        self._place = place

    def model(self, found: Sequence[Model], calls: Sequence[Call], leaks: Leaks) -> Choice:
        fits = [it for it in calls if it.fit is it and it.predicts and it.labels]
        saved = [it for it in fits if it.saved_to] or [it for it in fits if it.is_saved]
        # Beside a fitted model, an unfitted one is only a template.
        faulty = [it for it in calls if it.fault == "shared" or (it.fault and not saved)]
        if pick := self._wanted.pick:
            named = [it for it in found if pick in (it.label, it.fit.name, f"{it.fit.name}#1")]
            exact = [it for it in named if it.label == pick] or named
            if len(exact) != 1:
                self._refuse(CaptureWhy.PICK_UNKNOWN, pick=pick, models=self._listed(found))
            own = next((it for it in saved if self._stands_for(it, exact[0], found)), None)
            is_unsaved = bool(faulty or (saved and not own))
            return Choice(exact[0], CaptureWhy.JUDGED_AS_PICKED(is_unsaved=is_unsaved), own)
        if faulty:
            why = (
                CaptureWhy.SAVED_SHARED
                if faulty[0].fault == "shared"
                else CaptureWhy.SAVED_UNFITTED
            )
            self._refuse(why, place=self._place(faulty[0]), models=self._listed(found))
        if not saved:
            return Choice(max(found, key=lambda it: it.recency), CaptureWhy.JUDGED_AS_LAST(), None)
        choices = [it for fit in saved if (it := self._for_saved(fit, found))]
        if not choices:
            model = f"{saved[-1].name} ({self._place(saved[-1])})"
            self._refuse(CaptureWhy.SAVED_NOT_SCORED, model=model, models=self._listed(found))
        # A stack is saved with its base models.
        bases = {it for choice in choices for it in leaks.bases(choice.model.scorings[0])}
        return max(choices, key=lambda it: (it.model.fit not in bases, it.model.recency))

    def sets(self, model: Model) -> dict[str, Scoring]:
        """The held-out sets, by the name of their split."""
        sets, number = model.scorings, self._wanted.test or len(model.scorings)
        if number > len(sets):
            self._refuse(CaptureWhy.TEST_UNKNOWN, number=number, sets=sets, model=model.label)
        test = sets[number - 1]
        if not self._wanted.test:
            test = next((it for it in sets if self._was_cut_from(test, it)), test)
        apart = [it for it in sets if self._share(it.scored, test.scored) < 0.5]
        return {"test": test} | ({"validation": apart[-1]} if apart else {})

    def _was_cut_from(self, some: Scoring, whole: Scoring) -> bool:
        """Rows that are left out after they were predicted may be left out for being wrong."""
        is_part = self._share(some.scored, whole.scored) > 0.9
        is_held_out = self._share(whole.scored, whole.train) < 0.05
        is_earlier = whole.by.at < some.by.at
        return is_part and is_held_out and is_earlier and len(whole.truth) > len(some.truth)

    def _share(self, some: Part, among: Part) -> float:
        return share(self._rows.of(some), self._rows.of(among))

    def _for_saved(self, fit: Call, found: Sequence[Model]) -> Choice | None:
        own = next((it for it in found if any(s.fit is fit for s in it.scorings)), None)
        if not (own and own.claims_held_out) and (earlier := like(fit, found, self._rows)):
            names = ", ".join(changed(fit, earlier.fit))
            return Choice(
                earlier, CaptureWhy.JUDGED_FOR_REFIT(place=self._place(fit), changed=names), fit
            )
        return own and Choice(own, CaptureWhy.JUDGED_AS_SAVED(), fit)

    def _stands_for(self, fit: Call, model: Model, found: Sequence[Model]) -> bool:
        choice = self._for_saved(fit, found)
        return choice.model is model if choice else model.fit.name in (fit.name, fit.outer)

    def _listed(self, found: Sequence[Model]) -> list[str]:
        return [f"{it.label} ({self._place(it.fit)})" for it in found]

    def _refuse(self, why: CaptureWhy, **facts: object) -> NoReturn:
        raise RefusalError(Code.CHECK_FAILED, why(name=self._name, **facts))

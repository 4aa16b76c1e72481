from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Flow, Phase, Supersession
from phasegate_hooks.contract.state import State
from phasegate_hooks.rules.criteria import goalposts_kept, reached
from phasegate_hooks.rules.history import Claim
from phasegate_hooks.views.wording import message
from tests.rules.support import FLOW, after

AB = after(None, "AB")


class TestGoalposts:
    OLD = Flow(
        (Phase("A", "a", ("010",), ("x",)), Phase("B", "b", ("020",)), Phase("C", "c", ("030",)))
    )
    NOTE = Supersession("s", "r", "why", "t")

    def faults(self, *phases, state=AB, had=(), has=()):
        before = Claim(self.OLD._replace(supersedes=had), state)
        return list(goalposts_kept(before, Flow(phases, has), "phases.yml"))

    def test_the_furthest_phase_ever_declared_counts(self):
        assert len(reached(Claim(FLOW, after(AB, "CA")))) == 3
        assert len(reached(Claim(FLOW, State("B")))) == 2
        assert len(reached(Claim(FLOW, after(State("D"), "A")))) == 4

    def test_taking_anything_out_needs_the_lines_that_it_gives(self):
        a, b, c = self.OLD.phases
        (fault,) = self.faults(a._replace(checks=(), artifacts=()), b, c)
        assert (fault.pointer, fault.code) == (("phases",), Code.PHASES_INVALID)
        assert message(fault).split("\n")[1:-1] == [
            "supersedes:",
            '  - source: "check 010, artifact x"',
            '    replacedBy: "phases.yml"',
            '    reason: "..."',
        ]

    def test_putting_it_off_to_a_later_phase_is_taking_it_out(self):
        a, b, c = self.OLD.phases
        assert "check 020 left" in message(
            self.faults(a, b._replace(checks=()), c._replace(checks=("020",)))[0]
        )
        assert "phase A, check 010, artifact x left" in message(self.faults(b, a, c)[0])
        assert "reason: phase B left" in message(self.faults(a, b._replace(id="b"), c)[0])

    def test_adding_and_changing_what_lies_ahead_is_free(self):
        a, b, _ = self.OLD.phases
        assert not self.faults(
            a._replace(name="new", checks=("010", "020")), b._replace(checks=("021",))
        )

    def test_only_a_new_supersedes_entry_counts(self):
        a = self.OLD.phases[0]
        assert not self.faults(a, has=(self.NOTE,))
        (fault,) = self.faults(a, had=(self.NOTE,), has=(self.NOTE,))
        assert "under supersedes:\n  - source" in message(fault)

    def test_it_holds_wherever_the_furthest_phase_is_and_if_none_keeps_its_id(self):
        a, b, c = self.OLD.phases
        later = Phase("D", "d", ("030",))
        (fault,) = self.faults(a, b, c._replace(checks=()), later, state=after(AB, "C"))
        assert "reason: check 030 left" in message(fault)
        assert "reason: phase A, check 010, artifact x and 2 more" in message(self.faults(later)[0])

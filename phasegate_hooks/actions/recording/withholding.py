"""A file's name can be private, so a record names an output only once something depends on it."""

from collections.abc import Iterator
from functools import cached_property

from phasegate_hooks.basics.paths import folders_above, project_path
from phasegate_hooks.contract.captures import CAPTURED_FOLDER
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.ml_keys import SPLITS, paths_at
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.dvc import dvc_files
from phasegate_hooks.lineage.globs import for_any_run
from phasegate_hooks.lineage.graph import all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, run_records
from phasegate_hooks.lineage.steps import step_of
from phasegate_hooks.project.gate import checks_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.watching.ledger import Ledger
from phasegate_hooks.watching.runs import Run


class WholeRecords(Records):
    """With the outputs that a record withholds, as far as this clone knows them."""

    def __init__(self, subject: WorkingTree, root: str, ledger: Ledger) -> None:
        super().__init__(subject, root)
        self._ledger = ledger

    def run_record(self, name: str) -> RunRecord | None:
        record = super().run_record(name)
        return record and record.revealing(_made_here(self._ledger, name))


def named_in_ml(records: Records, project: Project) -> list[Place]:
    tables = (f"{key}.{split}" for key in ("data", "predictions") for split in (*SPLITS, "folds"))
    paths = paths_at(project.builtins.ml, "model", *tables)
    return [Place(records, path) for path in dict.fromkeys((*paths, *map(for_any_run, paths)))]


class Dependents:
    """All in a project that names files: ml.yml, the checks, the phases and the records."""

    def __init__(self, records: Records, project: Project, new: RunRecord | None = None) -> None:
        self._records = records
        self._project = project
        self._new = new

    def need(self, made: Resource) -> bool:
        output = Place(self._records, made.name, (made,), is_literal=True)
        return any(place.overlaps(output) for place in self._places)

    def published(self, record: RunRecord, run: Run | None, contents: Contents) -> RunRecord:
        """It also names what git would take anyway, unless another process may have written it."""
        wrote = run.paths("wrote") if run else set()
        own = wrote | {folder for path in wrote for folder in folders_above(path)}

        def is_private(output: Resource) -> bool:
            place = Place(self._records, output.name, is_literal=True)
            is_others = run is not None and place.path not in own
            return (is_others or bool(contents.files(place.pattern).ignored)) and not self.need(
                output
            )

        return record.withholding({output.name for output in filter(is_private, record.outputs)})

    def updated(self, ledger: Ledger) -> Iterator[RunRecord]:
        """The other records, where an output that they withheld is needed now."""
        read = self._new.inputs if self._new else ()
        for record in run_records(self._records.subject, self._records.root):
            if self._new and record.name == self._new.name:
                continue
            whole = record.revealing((*_made_here(ledger, record.name), *read))
            withheld = {*whole.outputs} - {*record.outputs}
            if needed := set(filter(self.need, withheld)):
                yield whole.withholding({output.name for output in withheld - needed})

    @cached_property
    def _places(self) -> list[Place]:
        records, project = self._records, self._project
        ml, phases = project.builtins.ml, project.flow.phases if project.flow else ()
        names = [CAPTURED_FOLDER, *paths_at(ml, "sources", "predict.inputs")]
        names += (artifact for phase in phases for artifact in phase.artifacts)
        for check in checks_of(project).values():
            # The inputs of these follow from the records, and would keep each name there for good.
            if not check.traits.reads_records:
                names += check.inputs
        places = [Place(records, project_path(name)) for name in names if name[0] not in ":!"]
        steps = all_steps(records, instead=self._new and step_of(records, self._new))[0]
        # A folder that was read counts without the outputs in it, so those must be named.
        places += (place.without(()) for step in steps for place in step.reads)
        return [*places, *named_in_ml(records, project), *dvc_files.all_outputs(records)]


def _made_here(ledger: Ledger, name: str) -> Manifest:
    own = (making.record for making in ledger.makings if making.record.name == name)
    return tuple(dict.fromkeys(output for record in own for output in record.outputs))

"""What the adapters told of a run. All of capture works from these events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.tables import Kept

Table = Kept


class Site(NamedTuple):
    """Where in the user's code a call was made."""

    file: str = ""
    line: int = 0
    stack: tuple[int, ...] = ()
    """The lines of the user's calls that led there, which tell a loop from a helper's two uses."""
    cell: tuple[str, ...] = ()
    """The lines of the notebook's cell, which has no file."""
    cell_run: int = 0
    """How many cells with that text have run."""


class Step(NamedTuple):
    """One of a pipeline, before what predicts."""

    name: str
    role: str
    state: str
    is_frozen: bool


@dataclass(eq=False)
class Model:
    """A model or a step, in one state."""

    state: str
    name: str
    """The class that predicts, which may lie inside a pipeline or a search."""
    core: str = ""
    """The state of that."""
    steps: Sequence[Step] = ()
    bases: Sequence[str] = ()
    """The states of the fitted models that it holds, and did not fit itself."""
    was: str | None = None
    """The state that the same object had after its last fit."""
    settings: Mapping[str, str] = field(default_factory=dict)
    predicts: bool = True
    is_fitted: bool = True
    task: str = ""
    classes: Table | None = None
    dropped: Sequence[str | int] | None = ()
    """The columns that it throws away. None if it may do so unseen."""
    size: int = 0
    """The bytes of its weights, where that is known."""


@dataclass(eq=False)
class Event:
    at: int
    site: Site


@dataclass(eq=False)
class Read(Event):
    table: Table
    source: str
    """A file, or the name of the function that gave the table."""
    is_opened: bool = False
    """The script opened the file itself, and handed that on."""
    is_made: bool = False
    """The same run wrote that file."""
    is_named: bool = False
    """As in `Labelled`."""
    is_data_set: bool = False
    """It is what an object held once it was made. How that came by its labels was not seen."""
    is_swapped: bool = False
    """A blind run changed that object's labels, so earlier tables still have the true ones."""


@dataclass(eq=False)
class Split(Event):
    how: str
    """`holdout`, `splitter`, `sample`, or `validation` for a library's own cross-validation."""
    tables: Sequence[Table]
    """They have the same rows."""
    length: int
    parts: Sequence[Array]
    name: str = ""


@dataclass(eq=False)
class Beside(Event):
    """The script held these labels for these rows."""

    rows: Table
    labels: Table


@dataclass(eq=False)
class Labelled(Event):
    """A data set or a loss had these labels for these rows, which may be in no source or split."""

    rows: Table
    labels: Table | None
    is_named: bool
    """The table's index names each row, which has that name in every such table."""
    folder: str | None = None
    """If its one column names files: the folder that has them all."""
    variable: str = ""
    """If no call was given the labels: the one variable of the script that could hold them."""


@dataclass(eq=False)
class Learned(Event):
    name: str
    role: str
    """`chooses`: a search, a threshold tuner or a calibrator. `weighs`: a model, or what selects or
    rates columns. `resamples`. Any other step learns from `labels`, `features` or `categories`."""
    rows: Table | None = None
    """None if the adapter did not understand them."""
    labels: Table | None = None
    model: Model | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    """As they were given, before a search chose among them."""
    stops_on: Sequence[Table | None] = ()
    builds_on: Sequence[Model] = ()
    continues: Model | None = None
    """The state that this fit added a batch to."""
    suspects: Table | None = None
    """If the values of `rows` were not kept: the columns that are most tied to the labels."""
    is_checkpoint: bool = False
    """One of the states that a training passes through. No other can stand for it."""
    is_unused: bool = False
    """A last state, after training on a further data set. Nothing predicted with it or saved it."""
    is_in_fold: bool = False


@dataclass(eq=False)
class Transformed(Event):
    model: Model
    rows: Table
    made: Table


@dataclass(eq=False)
class Resampled(Event):
    name: str
    rows: Table | None
    made: Table | None
    labels: Table | None = None
    made_labels: Table | None = None


@dataclass(eq=False)
class Predicted(Event):
    model: Model
    rows: Table | None
    output: str
    """`prediction`, `probabilities` or `margins`."""
    made: Table | None
    variant: str = ""
    """Stands for the call's options, such as a range of rounds."""
    is_in_fold: bool = False
    in_train_mode: Sequence[str] = ()
    """The classes of the layers that behaved as in training, such as dropout."""
    is_one_of_several: bool = False
    """Another network has just predicted the same rows, with no training in between."""
    out_of: int = 0
    """If a loop over batches gave them: how many rows it was meant to reach."""
    is_share: bool = False
    """Other processes have the rest of those rows."""


@dataclass(eq=False)
class Scored(Event):
    name: str
    sides: Sequence[Table | None]
    """The labels and the predictions, perhaps the other way round."""
    metric: str | None = None
    """Its name among ours, if we have it."""
    value: float | None = None
    task: str = ""
    is_weighted: bool = False
    positive: object = None
    cause: str = ""
    """Why the value may not be that of these sides, if the adapter knows."""
    of_batches: Sequence[float] = ()
    """If it stands for a loop over batches: the value that each got."""
    is_in_fold: bool = False


@dataclass(eq=False)
class Saved(Event):
    model: Model
    file: str
    """Empty if the model was pickled to no file that still holds it."""


@dataclass(eq=False)
class Loaded(Event):
    state: str
    file: str


@dataclass(eq=False)
class Unsupported(Event):
    """The run does something of which no figure can be captured."""

    what: str
    model: Model | None = None
    """It counts if its fit was seen, and no other model is scored later. Without one, it only
    explains why nothing was scored."""
    hides_calls: bool = False
    """Any model may then have been trained or scored unseen, so it always counts."""

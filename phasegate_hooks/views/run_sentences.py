"""What each reason of `record`, `adopt` and `audit` says. `wording.py` explains the fields."""

from phasegate_hooks.contract.reasons import Cause
from phasegate_hooks.contract.run_reasons import RunWhy

_RECORD_ANEW = {"Record it": "{phasegate:record {name}} -- COMMAND"}

SENTENCES: dict[Cause, str] = {
    RunWhy.PATH_OUTSIDE_PROJECT: "{path} is not inside the project; "
    "make a git-ignored link to it there, and name that",
    RunWhy.NOTHING_TO_ADOPT: "there is no folder {path} in this repository; correct --project",
    RunWhy.NO_SUCH_DATA: "{path} matches no file; correct it, or make or fetch the data",
    RunWhy.NO_SUCH_COLUMN: '{table} has no column "{name}"; name one of {known:some}',
    RunWhy.NO_SUCH_TASK: '"{name}" is no task; say {known:either}',
    RunWhy.NO_SUCH_METRIC: '"{name}" is no metric{task:if: for }{task}; use one of {known:all}',
    RunWhy.BAR_MISSPELT: "{text:json} is no bar; write it as 'roc_auc>=0.85' or 'rmse<=3', "
    "with the quotes in a shell",
    RunWhy.BAR_ON_WRONG_SIDE: "that bar would ask for a bad {name}; write '{name}{sign}{limit}'",
    RunWhy.BAR_GIVEN_TWICE: "{name} has two bars; give one",
    RunWhy.NO_SPLITS_FOUND: "no file or folder is named like a split"
    "{tables:if:, among }{tables:some}; "
    "name them under data: a file each, or some rows of one, "
    "as in {{path: all.csv, where: {{split: train}}}}",
    RunWhy.SPLIT_UNLABELLED: "{path} is unlabelled, so it was not taken for the test split"
    "{is_all:if:; hold out a part of train, or give train a column of folds}",
    RunWhy.VALIDATION_AS_TEST: "there is no labelled test split, so the validation split stands as "
    "data.test; a model that was tuned on it will look better than it is",
    RunWhy.COLUMNS_UNKNOWN: "the columns are not known, since {cause}; {fix}",
    RunWhy.FLAGS_NOT_APPLIED: ".dsh-ml-phase/ml.yml exists, so the flags were not applied; "
    "set {keys:all} there",
    RunWhy.SETTINGS_KEPT: ".dsh-ml-phase/config.yml was kept; "
    "give the checks that use fresh and blind `skipIn: [commit, push]` there"
    "{has_review:unless:. It has attestations off, so M8 has no review}",
    RunWhy.GATED_BY_SCRIPTS: "this project is gated by scripts of its own, so nothing was changed\n"
    "Built-in checks can stand beside them. To move over one check at a time, replace its script\n"
    "by work/checks/NNN-name.check.yml with `uses: NAME`, and take its inputs out of config.yml.\n"
    "It then says what it needs in .dsh-ml-phase/ml.yml.",
    RunWhy.RECORD_NAME_INVALID: "{name:json} cannot name a record; use letters, digits, - and _",
    RunWhy.RECORD_UNKNOWN: 'there is no record "{name}" (known: {known:all}); '
    "a new one needs its command",
    RunWhy.RECORD_UNREADABLE: 'the record "{name}" cannot be read; restore it, or make it anew',
    RunWhy.RECORD_LACKS_COMMAND: 'the record "{name}" has no command'
    "{is_masked:if: that can be repeated, as a secret or a local path was left out}",
    RunWhy.ASSUME_NEEDS_REASON: "each of --assume and --reason needs the other; "
    'say why nothing is run, with --assume --reason "..."',
    RunWhy.OUTPUT_IS_GLOB: "the output {path} is a glob; name each file, or their folder",
    RunWhy.OUTPUT_IS_INPUT: "the input {input} overlaps the output {output}; name narrower inputs, "
    "or write the output elsewhere",
    RunWhy.OUTPUT_TAKEN: "{path} is already an output of {by}; run that again, "
    "or remove it if it is outdated ({file})",
    RunWhy.RECORDS_IN_CYCLE: "the records would form a cycle ({circle}); "
    "none may read what is made from its outputs",
    RunWhy.NOTHING_TO_RECORD: "{path} is absent, or has no file that is not hidden; "
    "fetch it, or correct the path",
    RunWhy.INPUT_IS_POINTER: "{path} is in Git LFS, and has not been fetched; run `git lfs pull`",
    RunWhy.COMMAND_CANNOT_START: "cannot start the command ({program}: {cause}); "
    "give the program and each argument as a word of its own, or use `sh -c`",
    RunWhy.COMMAND_FAILED: "the command failed ({cause}), so nothing was recorded; "
    "mend it, and try again",
    RunWhy.INPUT_MOVED: "{path} changed while the command ran, so nothing was recorded; "
    "run it again, or if the command writes that, name it with --out and not with --in",
    RunWhy.NAMED_BUT_NO_INPUT: "the command names {paths:some}, which {paths:agree:is no "
    "input/are no inputs}, so a change there would go unnoticed; to add that, run "
    "`{phasegate:record {name} {options:words}}{needs_command:if: -- COMMAND}`",
    RunWhy.OUTPUT_NOT_WRITTEN: "the command did not write {path}, so nothing was recorded; "
    "correct --out{exists:if:, or delete the old one if the command skips finished work}",
    RunWhy.RECORD_ASSUMED: "the record {name} is assumed, and was not seen to run: {reason}",
    RunWhy.ASSUMED_IN_PART: "{path} has {files} of its {before} recorded files here, and none that"
    " git ignores; fetch the data. If they are gone for good, delete {file} and record anew",
    RunWhy.NO_PYTHON_SEEN: "no Python could be watched, so the command's inputs are not known. "
    "That happens with other programs, and with `python -I`. Name them, with no need to run it "
    "again: `{phasegate:record {name} --last-run --in PATH}`",
    RunWhy.PROGRAM_UNSEEN: "what {programs:some} {programs:agree:reads/read} cannot be seen, only "
    "what Python does. If that is more than these inputs, add it with "
    "`{phasegate:record {name} --last-run --in PATH}`",
    RunWhy.DATA_UNPINNED: "the command got data from {sources:all}, so a change to that data will"
    " go unnoticed. To pin it, keep it in the repository's folder, and name it with --in",
    RunWhy.DATA_PINNED_HERE: "the command got data from {sources:all}, so only this clone will "
    "notice a change to that data. To pin it for everyone, keep it or a link to it in the "
    "repository's folder, and name it with --in",
    RunWhy.MAYBE_CACHE: "the command read {paths:some}, which no record made. If an earlier run "
    "left that as a cache, the data behind it is not on record: move it aside, and run "
    "`{phasegate:record {name}}`",
    RunWhy.CAPTURE_UNUSED: "ml.yml names other splits or predictions, so this run's are not "
    "judged; to judge them, blank `data` and `predictions` there, and run this again",
    RunWhy.CAPTURE_TAKES_OVER: "this command scores the model that record {earlier} saved, so "
    "`data` and `predictions` in ml.yml now point at the capture of record {name}",
    RunWhy.TAKEOVER_NEEDS_REASON: "that changes a committed test set. Before you commit, run "
    "`{phasegate:amend --reason 'Tested in a command of its own'}`{is_attested:if:. After the "
    "commit, give the same --reason to `phasegate attest`}",
    RunWhy.NOTHING_WRITTEN: "the command wrote no file in the repository, so there is nothing to "
    "record",
    RunWhy.TOO_MANY_FILES: "the command has too many files to list one by one, such as {example},"
    " and they lie among other files; give them a folder of their own, or delete those that "
    "earlier runs left",
    RunWhy.CACHE_IS_STALE: "the command reused {caches:some}, which an earlier run wrote, "
    "but {path} has changed since, so nothing was recorded; delete {caches:words} or move that "
    "aside, and run `{phasegate:record {name}}`. If it is no cache, name it with --in",
    RunWhy.NO_LAST_RUN: "this clone has no last run of {name} to go by; run it with "
    "`{phasegate:record {name}} -- COMMAND`",
    RunWhy.CHANGED_SINCE_RUN: "{path} has changed since the last run; run it again with "
    "`{phasegate:record {name}}`",
    RunWhy.PROBE_FAILED: "the command finished, but watching it failed ({cause}); please report "
    "this as a bug in phasegate. Until then, name its files with --in and --out. Or have your "
    "code write the splits and the predictions as files, and name those in .dsh-ml-phase/ml.yml",
    RunWhy.CAPTURE_UNADOPTED: "ml.yml does not name this capture yet; run `{phasegate:adopt}`",
    RunWhy.COMMAND_MAY_REPLACE: "running your command once. It may replace your files, as it would"
    " on its own",
    RunWhy.METRICS_POSSIBLE: "{lacking:if:the run's predictions do not give a metric that you "
    "asked for. }From them, phasegate can compute {names:all}; set a bar under `accept` in "
    ".dsh-ml-phase/ml.yml",
    RunWhy.FLAGS_NOT_CAPTURED: "the captured run settles {keys:all}, so those flags were not used",
    RunWhy.RECORD_IS_NEWER: 'a newer phasegate wrote the record "{name}", so it was left alone',
    RunWhy.ALREADY_RUNNING: "phasegate is running this command already, and two runs would mix "
    "their files; wait for the other to end, or use a worktree of its own for each",
    RunWhy.STILL_RUNNING: "an earlier run of this command is still going, as process {pid}, and "
    "two runs would mix their files; wait for it, or stop it with `kill {pid}`",
    RunWhy.OUTPUT_OVERWRITTEN: "another process wrote {path} too, so nothing was recorded; run "
    "the command again, on its own",
    RunWhy.PYTHON_UNWATCHED: "the command has started `{python}`, which cannot be watched, so what "
    "it reads and trains goes unseen. If that is your training, stop it now with Ctrl-C. Start it "
    "as plain `python` from PATH, without -I, -E or -S, or add to PYTHONPATH and do not replace it",
    RunWhy.MADE_FROM_OLDER: "the command read {caches:some}, which record {by} wrote, but {path} "
    "has changed since, so nothing was recorded; run `{phasegate:record {by}}`, and then "
    "`{phasegate:record {name}}`",
    RunWhy.CACHE_MAY_BE_STALE: "{path} has changed since the cache {caches:some} was made. If the "
    "command reuses it, nothing will be recorded. To be sure, stop now and delete {caches:words}",
    RunWhy.CACHE_UNKNOWN: "the command reused {caches:some}, which no recorded run made, so "
    "`fresh` will fail; delete {caches:words} or move that aside, and run "
    "`{phasegate:record {name}}`. If it is no cache, name it with --in",
    RunWhy.SOURCE_UNREAD: "the command did not read the {paths:agree:source/sources} {paths:some}, "
    "so `fresh` will fail. If a cache hides that, delete the cache, and run "
    "`{phasegate:record {name}}`. If it is no longer used, take it out of `sources` in "
    ".dsh-ml-phase/ml.yml, and run `{phasegate:record {name} --last-run}`",
    RunWhy.INPUTS_DROPPED: "the command no longer reads {paths:some}, so a change there no longer "
    "counts. If a cache hides that, delete the cache, and run `{phasegate:record {name}}`",
    RunWhy.MAYBE_READ: "the code names {paths:some}, but was not seen to read that. If it does, "
    "add it with `{phasegate:record {name} --last-run --in PATH}`",
    RunWhy.BARS_KEPT: ".dsh-ml-phase/ml.yml has other bars already, so --accept was not used. To "
    "change them, edit `accept` there",
    RunWhy.CHECKS_ADDED: "the project lacked {names:all}, which {names:agree:reads/read} its "
    "capture, so its phases now list that too",
    RunWhy.NOTHING_RAN: "there is no last run here to go on from; start one with "
    "`{phasegate:{command}} -- COMMAND`",
    RunWhy.AUDITING: "looking at {what}",
    RunWhy.LOG_UNUSABLE: "{cause}; {fix}",
    RunWhy.JUDGED_FILES: "The {is_scores:if:scores}{is_scores:unless:predictions} are those that "
    "the command wrote to {paths:some}.",
    RunWhy.TRAINING_UNSEEN: "how the model was trained could not be seen, so the test rows may "
    "have had a part in that. Read the script for every use of them before it predicts",
    RunWhy.BLIND_DECLINED: "whether the script's own code uses the test labels, since you gave "
    "--no-blind",
    RunWhy.BLIND_NOT_STARTED: "only a second run, with the test labels hidden, shows whether the "
    "script's own code uses them. It was not started, since {cause}. If a second run does no harm, "
    "start it with `phasegate audit --last-run --blind`",
    RunWhy.SCORER_UNCHECKED: "whether the scorer is right: its scores were only averaged"
    "{has_train:unless:. Nor whether the model has seen the test items before}",
    RunWhy.EARLIER_CHOICES_UNSEEN: "what happened before this run: how the data was made, and "
    "settings that someone chose by earlier test results",
    RunWhy.GROUPS_UNCHECKED: "whether one customer or patient is in both train and test; name "
    "such a column with --group",
    RunWhy.TIME_UNCHECKED: "whether the model was trained on the future; name a column of dates "
    "with --time",
    RunWhy.PROGRAMS_UNAUDITED: "what {programs:some} did, since only Python can be watched",
}

STEPS: dict[Cause, dict[str, str]] = {
    RunWhy.GATED_BY_SCRIPTS: {
        "Or, keeping the history, take out the phases and their scripts": "git rm -r {paths:words}",
        "And then": "{phasegate:adopt}",
    },
    RunWhy.TRAINED_ALREADY: {
        "Mend that, and go on with no new training": "{phasegate:adopt --last-run}"
    },
    RunWhy.TARGET_UNNAMED: {
        "If it wrote its splits and predictions, name the column of the labels": (
            "phasegate audit --last-run --target COLUMN"
        )
    },
    RunWhy.SCORES_UNNAMED: {
        "If it wrote a table with a score for each item, name that column": (
            "phasegate audit --last-run --accept 'COLUMN>=0'"
        )
    },
    RunWhy.MAYBE_SCORES: {
        "If an evaluation tool gives that score": "{phasegate:adopt --task scores} ..."
    },
    RunWhy.RECORD_UNKNOWN: _RECORD_ANEW,
    RunWhy.RECORD_UNREADABLE: _RECORD_ANEW,
    RunWhy.RECORD_LACKS_COMMAND: {"Give it": "{phasegate:record {name}} -- COMMAND"},
}

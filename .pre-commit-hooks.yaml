# always_run: a commit that only deletes files must be judged too.
# verbose: the frameworks hide the output of a passing hook, and a defer has to show.
- id: phasegate
  name: phasegate
  description: Block a commit whose declared phase outruns its evidence.
  entry: phasegate-hook commit
  language: python
  stages: [pre-commit, pre-merge-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: phasegate-push
  name: phasegate (push)
  description: Validate the pushed commits, and run the evidence on their tip.
  entry: phasegate-hook push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: phasegate-validate
  name: phasegate (validate)
  description: Validate the flow, the state and its history. Runs no project code.
  entry: phasegate-hook validate
  language: python
  stages: [pre-commit, pre-merge-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

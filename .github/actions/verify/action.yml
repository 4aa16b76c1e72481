name: phasegate verify
description: >-
  Runs `phasegate verify --attested` on the range that the event adds, and writes the report to the
  job summary.
inputs:
  range:
    description: BASE..TIP, in place of the range that the event gives.
    required: false
  project:
    description: One project's folder. By default, every project.
    required: false
  options:
    description: More flags for `verify`, such as `--require-signoff --no-defer`.
    required: false
  phasegate:
    description: A `phasegate` that is installed already. By default, the action installs its own.
    required: false
outputs:
  range:
    description: The range that was verified.
    value: ${{ steps.range.outputs.range }}
runs:
  using: composite
  # Text from an event or an input reaches the shell only through `env`.
  steps:
    - id: range
      name: Find the range
      shell: bash
      env:
        RANGE: ${{ inputs.range }}
        TARGET: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
        PROPOSED: ${{ github.event.pull_request.head.sha }}
        PUSHED: ${{ github.event.ref }}
        BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch || github.ref_name }}
      run: bash "$GITHUB_ACTION_PATH/range.sh"

    # The job's own Python stays first on PATH, for the project's checks.
    - id: python
      if: ${{ !inputs.phasegate }}
      uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install phasegate
      if: ${{ !inputs.phasegate }}
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/phasegate"
        scripts="$home/bin"
        if [ "$RUNNER_OS" = Windows ]; then scripts="$home/Scripts"; fi
        # Away from the path that it was built for, as in a container, it does not find libpython.
        if ! "$PYTHON" -c "" 2>/dev/null; then
            LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname "$PYTHON")/../lib"
            export LD_LIBRARY_PATH
            echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        fi
        "$PYTHON" -m venv "$home"
        "$scripts/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/../../.."
        echo "phasegate=$scripts/phasegate" >> "$GITHUB_OUTPUT"

    - name: Verify, and write the report
      shell: bash
      env:
        PHASEGATE: ${{ inputs.phasegate || steps.install.outputs.phasegate }}
        RANGE: ${{ steps.range.outputs.range }}
        PROJECT: ${{ inputs.project }}
        FLAGS: ${{ inputs.options }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
      run: bash "$GITHUB_ACTION_PATH/verify.sh"

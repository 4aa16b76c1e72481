#!/usr/bin/env bash
# Verifies the range, and writes the report whatever comes of it. Only `verify` decides the job.
set -uo pipefail

[ -z "${LIBRARIES:-}" ] || export LD_LIBRARY_PATH="$LIBRARIES"
read -r -d '' -a options <<< "$FLAGS"
shared=()
[ -z "$PROJECT" ] || shared+=("--project=$PROJECT")
# The report must run no code that `verify` was told not to.
[[ " ${options[*]-} " != *" --no-evidence "* ]] || shared+=(--no-evidence)
shared+=(-- "$RANGE")

"$PHASEGATE" verify --attested ${options[@]+"${options[@]}"} "${shared[@]}"
status=$?

errors="$RUNNER_TEMP/phasegate-report.log"
{
    if [ "$status" != 0 ]; then
        printf '> [!CAUTION]\n> phasegate verify did not pass. The log of this job has its reasons.\n\n'
    fi
    if ! "$PHASEGATE" report "${shared[@]}" 2> "$errors"; then
        printf 'There is no report:\n\n'
        sed 's/^/    /' "$errors"
    fi
} >> "$GITHUB_STEP_SUMMARY"
exit "$status"

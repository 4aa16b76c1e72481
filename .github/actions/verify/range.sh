#!/usr/bin/env bash
# Finds the range that the event adds, and fetches what the clone lacks of it.
set -euo pipefail

refuse() {
    echo "::error title=phasegate::$1"
    exit 1
}

has() { git rev-parse --quiet --verify --end-of-options "$1^{commit}" >/dev/null; }

fetch() { git fetch --quiet --no-tags --no-recurse-submodules "$@"; }

answer() {
    echo "range=$1" >> "$GITHUB_OUTPUT"
    exit 0
}

cannot_fetch="cannot fetch the history; set fetch-depth: 0 for actions/checkout"
if [[ "$(git rev-parse --git-dir 2>&1)" = *safe.directory* ]]; then
    trust="git config --global --add safe.directory \"\$GITHUB_WORKSPACE\""
    refuse "another user owns the checkout, as in a container; in an earlier step, run: $trust"
fi
has HEAD || refuse "there is no commit here; run actions/checkout first"
head=$(git rev-parse HEAD)
was_shallow=$(git rev-parse --is-shallow-repository)
if [ "$was_shallow" = true ]; then
    fetch --unshallow origin "$head" || refuse "$cannot_fetch"
fi

if [ -n "$RANGE" ]; then
    [[ "$RANGE" != *[[:space:]]* ]] || refuse "range must be one word, such as origin/main..HEAD"
    if [ "$was_shallow" = true ]; then
        fetch --tags origin "+refs/heads/*:refs/remotes/origin/*" || refuse "$cannot_fetch"
    fi
    answer "$RANGE"
fi

# A pass for any other commit would stand as this one's.
if [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
    refuse "pull_request_target would run a stranger's checks with your secrets; use pull_request"
elif [ "$head" != "$PROPOSED" ] && [ "$head" != "$(git rev-parse -q --verify "$GITHUB_SHA^{commit}")" ]; then
    refuse "HEAD is not the commit of this event; check that out, or set the input range"
fi

if [ "$GITHUB_EVENT_NAME" = push ] && [ "$PUSHED" = "refs/heads/$DEFAULT_BRANCH" ]; then
    [[ "$BEFORE" = *[!0]* ]] || answer "$head"
    # After a forced push, no ref leads to it.
    if has "$BEFORE" || fetch -- origin "$BEFORE"; then
        answer "$BEFORE..$head"
    fi
    echo "::warning title=phasegate::the commit before this push is gone, so all history is verified"
    answer "$head"
fi

# Any other push is held against the default branch. Against `before`, a second push would hide a
# breach in the first, and could be signed by a key that the first one added.
branch=${TARGET:-$DEFAULT_BRANCH}
branch=${branch#refs/heads/}
base="refs/remotes/origin/$branch"
if [ "$was_shallow" = true ] || ! has "$base"; then
    fetch origin "+refs/heads/$branch:$base" || refuse "$cannot_fetch"
fi
# What has been merged, such as a release, goes by the signers of its own day.
if git merge-base --is-ancestor "$head" "$base"; then
    answer "$head..$head"
fi
answer "$(git rev-parse "$base")..$head"

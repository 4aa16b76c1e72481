#!/bin/sh
# Runs one check: sh work/verify.sh -Only 010-
# Exit codes: 0 pass, 1 fail, 2 skip, anything else is an error. Only 0 passes.
if [ "$#" -ne 2 ] || [ "$1" != -Only ]; then
    echo "usage: sh work/verify.sh -Only NNN-" >&2
    exit 3
fi
for check in work/checks/"$2"*; do
    [ -f "$check" ] || continue
    case "$check" in
        *.py) exec python3 "$check" ;;
        *.sh) exec sh "$check" ;;
    esac
done
echo "there is no work/checks/$2*.py or .sh; for another language, add a line to work/verify.sh" >&2
exit 3

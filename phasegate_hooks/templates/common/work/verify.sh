#!/bin/sh
# Runs one check: sh work/verify.sh -Only 010-
# Exit codes: 0 pass, 1 fail, 2 skip, anything else is an error. Only 0 passes.
if [ "$#" -ne 2 ] || [ "$1" != -Only ]; then
    echo "usage: sh work/verify.sh -Only NNN-" >&2
    exit 3
fi
check=
for file in work/checks/"$2"*.py work/checks/"$2"*.sh; do
    [ -f "$file" ] || continue
    check=${check:-$file}
    if [ "${file%.*}" != "${check%.*}" ]; then
        echo "$check and $file share a prefix; give each its own" >&2
        exit 3
    fi
done
case "$check" in
    *.py) exec python3 "$check" ;;
    *.sh) exec sh "$check" ;;
esac
echo "there is no work/checks/$2*.py or .sh; for another language, edit work/verify.sh" >&2
exit 3

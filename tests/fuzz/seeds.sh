#!/usr/bin/env bash
# seeds.sh TARGET COMMAND...: runs the command with the target's seed files as further arguments.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
data=${ND_TEST_DATA:-$root/../shared/data}

case $1 in
ini) folders=("$root/config" "$root/tests/conformance/ini") ;;
csv) folders=("$root/tests/fuzz/tables") ;;
*) folders=("$data/$1") ;;
esac
if [[ ! -d ${folders[0]} ]]; then
    echo "skipped: ${folders[0]} is absent" >&2
    exit 77
fi
find -L "${folders[@]}" -type f -size -100k -print0 | sort -z | xargs -0 "${@:2}"

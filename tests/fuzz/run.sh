#!/usr/bin/env bash
# Builds the libFuzzer targets and runs them, one at a time.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/setup.sh"

if [[ ! ${1-600} =~ ^[1-9][0-9]*$ ]]; then
    echo 'usage: tests/fuzz/run.sh [SECONDS [TARGET]...]

Fuzzes each target (ini, npy, mtx, csv) for that long, 600 seconds by default, under ASan and UBSan.
Corpora and failing inputs are kept in build-fuzz/fuzz/.'
    [[ $1 == -h || $1 == --help ]] && exit 0 || exit 2
fi
seconds=${1-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(ini npy mtx csv)
for target in "${targets[@]}"; do
    [[ -f $root/tests/fuzz/$target.dict ]] || die "there is no target named $target"
done

set_up_build libcmocka-dev clang
[[ -n $(find "$(clang -print-runtime-dir)" -name 'libclang_rt.fuzzer*' 2>/dev/null) ]] ||
    need_packages libclang-rt-dev

# Loaded arrays live on the ordinary build's cpu module, which holds no reader.
fuzz_build=$root/build-fuzz
[[ -f $build/build.ninja ]] || meson setup "$build" "$root"
ninja -C "$build" ndrt-cpu.so
[[ -f $fuzz_build/build.ninja ]] || CC=clang meson setup "$fuzz_build" "$root" -Dtests=enabled \
    -Dcuda=disabled -Doptimization=1 -Db_sanitize=address,undefined -Db_lundef=false \
    -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only'
export ND_RUNTIME_PLUGIN_PATH=$build UBSAN_OPTIONS=print_stacktrace=1

TIMEFORMAT='Processor time: %0U s user, %0S s system'
status=0
for target in "${targets[@]}"; do
    ninja -C "$fuzz_build" "tests/fuzz/fuzz_$target"
    work=$fuzz_build/fuzz/$target
    mkdir -p "$work/corpus" "$work/seeds"
    "$root/tests/fuzz/seeds.sh" "$target" cp -f -t "$work/seeds" || say 'Starting without seeds'
    say "Fuzzing $target for $seconds s"
    time "$fuzz_build/tests/fuzz/fuzz_$target" "$work/corpus" "$work/seeds" \
        -dict="$root/tests/fuzz/$target.dict" -max_total_time="$seconds" -timeout=10 \
        -malloc_limit_mb=64 -entropic_scale_per_exec_time=1 -print_final_stats=1 \
        -artifact_prefix="$work/" || status=1
done
exit "$status"

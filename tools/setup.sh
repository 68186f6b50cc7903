# shellcheck shell=bash
# The set-up that tools/quickstart, tools/check and .ci/run share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${ND_BUILD_DIR:-$root/build}
[[ ! -d $root/.venv/bin ]] || PATH=$root/.venv/bin:$PATH

say() { printf '\n== %s\n' "$*"; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

has_command() { command -v "$1" >/dev/null; }

has_python_headers='import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'

# Looks for what a Debian package provides, so that a copy from anywhere else counts too.
has_package() {
    case $1 in
    build-essential) has_command cc && has_command c++ ;;
    ninja-build) has_command ninja ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    python3-dev) python3 -c "$has_python_headers" 2>/dev/null ;;
    libzip-dev) has_command pkg-config && pkg-config --exists libzip ;;
    zlib1g-dev) has_command pkg-config && pkg-config --exists zlib ;;
    libcsv-dev) has_command cc && cc -E -include csv.h -x c /dev/null &>/dev/null ;;
    openmpi-bin) has_command mpirun ;;
    libopenmpi-dev) has_command mpicc && mpicc -E -include mpi.h -x c /dev/null &>/dev/null ;;
    locales) [[ -d /usr/share/i18n/charmaps ]] ;;
    libblis4-pthread) compgen -G '/usr/lib/*/libblis.so.4' >/dev/null ;;
    libblas3 | liblapack3) compgen -G "/usr/lib/*/${1:3:-1}/${1%3}.so.3" >/dev/null ;;
    libblas-test | liblapack-test) compgen -G "/usr/lib/*/${1:3:-5}/x*d" >/dev/null ;;
    python3-numpy) [[ -d /usr/lib/python3/dist-packages/numpy ]] ;;
    lib*-dev) has_command pkg-config && pkg-config --exists "${1:3:-4}" ;;
    *) has_command "$1" ;;
    esac
}

need_packages() {
    local package missing=() as_root=()
    for package; do has_package "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    has_command apt-get ||
        die "install what Debian calls these packages, then run this again: ${missing[*]}"
    if ((EUID != 0)); then
        has_command sudo || die "run this as root, then try again: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

enter_venv() {
    need_packages python3-venv
    [[ -x $root/.venv/bin/pip ]] || python3 -m venv --system-site-packages "$root/.venv"
    PATH=$root/.venv/bin:$PATH
}

pip_install() {
    enter_venv
    say "Installing with pip into $root/.venv: $*"
    pip install --quiet --no-compile "$@"
}

# Does not import them, which would take seconds.
has_python_modules() {
    python3 -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' "$@"
}

has_numpy_2() {
    python3 -c 'import numpy; assert int(numpy.__version__.split(".")[0]) >= 2' 2>/dev/null
}

python_is_recent() { python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; }

# Also installs the packages that are given.
set_up_build() {
    need_packages build-essential meson ninja-build pkg-config python3 libinih-dev \
        libjansson-dev libopenblas-dev liblapacke-dev libsleef-dev libzip-dev zlib1g-dev "$@"
    (need_packages libcsv-dev) || say 'Without libcsv, this build will not read CSV and TSV files'
    printf '%s\n' 1.0.1 "$(meson --version)" | sort --check=quiet --version-sort ||
        pip_install 'meson>=1.0.1'
}

# The tests' oracles are NumPy 2 and SciPy 1.13, which are newer than some distributions' own.
set_up_tests() {
    set_up_build libcmocka-dev "$@"
    (need_packages libblis4-pthread libblas3 liblapack3 locales) ||
        say 'The tests that need BLIS, the reference BLAS or another locale will be skipped'
    (need_packages openmpi-bin libopenmpi-dev) || say 'The tests that need MPI will be skipped'
    (need_packages libscalapack-openmpi-dev) || say 'The test that needs ScaLAPACK will be skipped'
    (need_packages libblas-test liblapack-test python3-numpy octave) ||
        say "The tests of ndblas that need Netlib's programs, NumPy or Octave will be skipped"
    (need_packages git cmake mandoc) ||
        say 'The tests of installation that need git, CMake or mandoc will be skipped'
    { has_numpy_2 && python3 -c 'import scipy.io' 2>/dev/null; } ||
        pip_install 'numpy>=2' 'scipy>=1.13'
    has_python_modules pycparser markdown_it || pip_install pycparser markdown-it-py
}

# Needs set_up_build. What the Python package needs to be built and imported.
set_up_python() {
    python_is_recent || die 'the Python package needs python3 to be 3.11 or newer'
    need_packages python3-dev
    has_numpy_2 || pip_install 'numpy>=2'
}

# PyTorch takes minutes, so it arrives in the background, until wait_for_pytorch.
set_up_python_tests() {
    set_up_python
    has_python_modules pytest sklearn || pip_install pytest scikit-learn
    # Compiled, since each worker process imports it.
    has_python_modules dask distributed || pip_install --compile 'dask[array,distributed]>=2026.11'
    if ! has_python_modules torch; then
        enter_venv
        pip_install 'torch==2.11.*' &
        pytorch_job=$!
    fi
}

wait_for_pytorch() {
    [[ -z ${pytorch_job-} ]] || wait "$pytorch_job" || die 'PyTorch could not be installed'
}

# A log needs none of Ninja's progress lines.
drop_progress() { sed '/^\[[0-9]*\/[0-9]*\] /d'; }

# Sets $build up with the given Meson options.
configure_project() {
    local again=()
    [[ ! -f $build/build.ninja ]] || again=(--reconfigure)
    say "Building in $build"
    meson setup "${again[@]}" "$@" "$build" "$root"
}

build_project() {
    configure_project "$@"
    if [[ -t 1 ]]; then
        ninja -C "$build"
    else
        ninja -C "$build" | drop_progress
    fi
}

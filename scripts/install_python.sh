#!/bin/sh
# Installs the project into .venv (run, dev), or rewrites constraints.txt (lock).
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

find_python() {
    for python in ${PYTHON:-python3 python3.15 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 16))' \
            2>/dev/null; then
            return
        fi
    done
    echo "Python 3.11 to 3.15 was not found: install one, or name it with PYTHON=..." >&2
    exit 1
}

create_venv() {
    find_python
    # Debian and Ubuntu ship this part of Python separately.
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        package=$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
        if ! apt_install "$package"; then
            echo "$python cannot make virtual environments: have $package installed" >&2
            exit 1
        fi
    fi
    "$python" -m venv "$1"
}

# install_project VENV TARGET [PIP OPTIONS]
install_project() {
    venv=$1 target=$2
    shift 2
    # pip's isolated builds ignore constraints, so the build backend goes in the environment.
    "$venv/bin/python" -m pip install -q --disable-pip-version-check "$@" hatchling editables
    "$venv/bin/python" -m pip install -q --disable-pip-version-check "$@" \
        --no-build-isolation -e "$target"
}

case "${1:-}" in
run | dev)
    echo "Installing Python packages into .venv" >&2
    [ -x .venv/bin/pip ] || create_venv .venv
    if [ "$1" = dev ]; then target='.[dev]'; else target=.; fi
    install_project .venv "$target" -c constraints.txt
    ;;
lock)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    create_venv "$scratch"
    install_project "$scratch" '.[dev]'
    # Unlike `pip freeze`, this never writes down where a package came from.
    pins=$("$scratch/bin/python" -m pip list --format=freeze \
        --exclude fleetledger --exclude pip --exclude setuptools)
    printf '%s\n' '# Written by "make lock". Do not edit.' "$pins" >constraints.txt
    ;;
*)
    echo "usage: $0 run|dev|lock" >&2
    exit 2
    ;;
esac

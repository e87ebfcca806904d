# shellcheck shell=sh
# How the install scripts reach package managers. Sourced from the repository's root.

have() {
    command -v "$1" >/dev/null 2>&1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif have sudo; then
        echo "Running with sudo: $*" >&2
        # With no terminal, nobody could answer a password prompt.
        if [ -t 0 ]; then sudo "$@"; else sudo -n "$@"; fi
    else
        return 1
    fi
}

apt_refresh() {
    [ -z "${apt_refreshed:-}" ] || return 0
    apt_refreshed=yes
    as_root apt-get update -qq
}

apt_install() {
    have apt-get || return 1
    # One unreachable source fails the refresh, yet the others may have the package.
    apt_refresh || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

dnf_install() {
    have dnf && as_root dnf install -q -y "$@"
}

brew_install() {
    have brew && brew install "$@"
}

# conda_install FOLDER SPEC: an environment of its own in .tools/FOLDER. Needs no root.
conda_install() {
    have micromamba || return 1
    micromamba create -q -y -p "$PWD/.tools/$1" --override-channels -c conda-forge "$2"
}

# skip CHECK REASON: says that a check cannot run. That is a failure in CI, where nobody would see.
skip() {
    echo "SKIPPED $1: $2" >&2
    case "${CI:-}" in true | TRUE | True | 1) return 1 ;; esac
}

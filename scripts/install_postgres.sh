#!/bin/sh
# Installs PostgreSQL's server programs, unless the service can already find them.
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

found() {
    .venv/bin/python -c '
from ledger_core.errors import SetupError
from fleetledger_server.embedded_postgres import find_binaries
try:
    find_binaries()
except SetupError as error:
    raise SystemExit(str(error))'
}

from_apt() {
    apt_install postgresql
}

from_dnf() {
    have dnf || return 1
    # RHEL 8 and 9 default to a version that is too old, and offer newer ones as modules.
    as_root dnf module install -q -y postgresql:16/server 2>/dev/null ||
        dnf_install postgresql-server
}

from_brew() {
    brew_install postgresql@18
}

from_conda() {
    # The service looks beside its interpreter, so the link serves commands run without make too.
    conda_install postgresql-18 postgresql=18 &&
        ln -sf ../../.tools/postgresql-18/bin/postgres .venv/bin/postgres
}

if [ -n "${FLEETLEDGER_PG_BINDIR:-}" ]; then
    # Installing more would not mend a wrong setting.
    found
    exit
fi
if found 2>/dev/null; then exit 0; fi

echo "Installing PostgreSQL" >&2
if [ "$(id -u)" = 0 ]; then
    # PostgreSQL will run as another user, who may be unable to reach programs in this folder.
    sources="from_apt from_dnf from_conda"
else
    sources="from_brew from_conda from_apt from_dnf"
fi
for source in $sources; do
    if "$source" && found 2>/dev/null; then exit 0; fi
done

cat >&2 <<'END'
PostgreSQL 15 or later could not be installed. Do one of these, then run make again:
  - as root: apt install postgresql, or dnf install postgresql-server
  - without root: put micromamba or Homebrew on PATH
  - set FLEETLEDGER_PG_BINDIR to a folder that holds postgres and initdb
  - for "make run": set FLEETLEDGER_DATABASE_URL to a database that you already have
END
exit 1

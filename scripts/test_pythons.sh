#!/bin/sh
# Runs the transport and SDK tests on each Python that pyproject.toml accepts, except the one in
# .venv, on which `make test` runs everything. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

tests="tests/json_api tests/sdk tests/server/test_grpc.py tests/server/test_tls.py
    --ignore=tests/json_api/test_generated_docs.py"
versions=$(.venv/bin/python -c '
import sys, tomllib
from packaging.specifiers import SpecifierSet
with open("pyproject.toml", "rb") as file:
    accepted = SpecifierSet(tomllib.load(file)["project"]["requires-python"])
print(*accepted.filter(f"3.{minor}" for minor in range(100) if minor != sys.version_info.minor))')

# Prints the path of that version's interpreter, and installs it if need be.
interpreter() {
    own="$PWD/.tools/python-$1/bin/python"
    # Running it, because a version manager's shim can be on PATH and lead nowhere.
    if [ ! -x "$own" ] && "python$1" -c 'import sys; print(sys.executable)' 2>/dev/null; then
        return
    fi
    { [ -x "$own" ] || conda_install "python-$1" "python=$1" >&2; } && echo "$own"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
for version in $versions; do
    if ! python=$(interpreter "$version"); then
        skip "Python $version" "put python$version or micromamba on PATH" || status=1
        continue
    fi
    echo "Testing on Python $version" >&2
    venv="$scratch/$version"
    .venv/bin/uv venv -q --no-project --python "$python" "$venv"
    .venv/bin/uv pip install -q --python "$venv" -c constraints.txt -e '.[test]'
    # shellcheck disable=SC2086
    "$venv/bin/pytest" -q $tests "$@" || status=1
done
exit "$status"

#!/bin/sh
# Exits 1 if the protos would break a client of the latest release.
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

released=$(cat scripts/released_commit)
git cat-file -e "$released" 2>/dev/null ||
    { skip "buf breaking" "git's history lacks the released commit; try git fetch --unshallow"; exit; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git archive "$released" protos | tar -x -C "$scratch"

# allow_presence FILE MESSAGE FIELD: compares as if the release had had the field optional.
allow_presence() {
    file="$scratch/protos/fleetledger/v1/$1"
    sed "/^message $2 {/,/^}/s/^  $3 =/  optional $3 =/" "$file" >"$scratch/edited"
    mv "$scratch/edited" "$file"
}

# Leaving these out used to pay the platform and to unfreeze, so they now have to be spelled out.
allow_presence types.proto Leg 'string owner_id'
allow_presence backend.proto SetFrozenRequest 'bool frozen'

.venv/bin/buf breaking "${1:-protos}" --against "$scratch/protos"

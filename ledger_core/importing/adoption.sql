-- What import and reconciliation read of the ledger.

-- name: known_wallets
-- For those of the wallets that exist: their place in the list, what they hold, and what an earlier
-- import gave them.
select json_agg(json_build_array(
    w.place - 1, b.micros, (select line_body(line_id)::json -> 3 from claims where key = w.key)))
from unnest(%(owner_id)s::text[], %(currency)s::text[], %(key)s::uuid[])
    with ordinality w (owner_id, currency, key, place), lateral (
    select available + held as micros from balances
    where (owner_id, currency, tenant_id) = (w.owner_id, w.currency, %(tenant)s) offset 0
) b

-- name: lines_between
select json_agg(json_build_array(id, micros(time), body::json))
from lines_between(%(after)s::bigint + 1, %(last)s::bigint) where time >= moment(%(since)s::bigint)

-- name: become_login
-- The operator's query is for the login's own tables. It shares this transaction's snapshot.
savepoint old_ledger;
set local role to default;
set local search_path to default

-- name: leave_login
rollback to savepoint old_ledger

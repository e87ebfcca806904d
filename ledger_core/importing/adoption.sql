-- What import and reconciliation read of the ledger.

-- name: holdings
-- For those of the wallets that exist: their place in the list, and what they hold.
select json_agg(json_build_array(w.place - 1, b.micros))
from unnest(%(owner_id)s::text[], %(currency)s::text[])
    with ordinality w (owner_id, currency, place), lateral (
    select available + held as micros from balances
    where (owner_id, currency, tenant_id) = (w.owner_id, w.currency, %(tenant)s) offset 0
) b

-- name: known_owners
select json_agg(o.owner_id) from unnest(%(owner_id)s::text[]) w (owner_id), lateral (
    select owner_id from owners where (owner_id, tenant_id) = (w.owner_id, %(tenant)s) offset 0
) o

-- name: claimed_lines
select json_agg(line_body(c.line_id)::json)
from unnest(%(key)s::uuid[]) w (key), lateral (select line_id from claims where key = w.key offset 0) c

-- name: last_line_ids
select json_agg(last_line_id) from shards where tenant_id = %(tenant)s

-- name: balances_after
select json_agg(json_build_array(owner_id, currency, available) order by owner_id, currency) from (
    select owner_id, currency, available from balances
    where (owner_id, currency) > (%(owner_id)s::text, %(currency)s::text) and available <> 0
    order by owner_id, currency limit %(rows)s::integer
) page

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

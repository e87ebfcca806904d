-- For checks/actions.py. The first two queries are for PostgreSQL, and the rest for its scratch file.

-- name: rows
-- Each thing that actions set, with the fields that their facts have.
select tenant_id, 'freeze', owner_id, '', '{"frozen": true}'::jsonb from owners where frozen
union all
select tenant_id, 'erasure', owner_id, '', jsonb_build_object('time', micros(time)) from erasures
union all
select tenant_id, 'currency', '', code, jsonb_build_object(
    'code', code, 'step_micros', step_micros, 'fee_basis_points', fee_basis_points,
    'earnings_wait', earnings_wait_micros, 'paid_first', paid_first)
from currencies
union all
select tenant_id, 'settings', '', '', settings from tenants where jsonb_typeof(settings) = 'object'
union all
select tenant_id, 'shards', '', '', jsonb_build_object('count', shard_count) from tenants
union all
select tenant_id, 'item', '', item_id, jsonb_build_object('kind', kind) from items
union all
select tenant_id, 'offer', '', sku, jsonb_build_object('terms', terms) from offers
union all
select tenant_id, 'token', '', id::text, jsonb_build_object(
    'role', role, 'label', label, 'scope', scope, 'limits', daily_limits)
from tokens where revoke_time is null and role <> 1

-- name: index
select transaction_id, owner_id,
    concat_ws(' ', tenant_id, token_id, case when isfinite(time) then micros(time) end), -1
from action_index

-- name: create
-- A stored row has no time, so it sorts first.
create table facts (
    tenant_id integer, subject text, owner_id text, name text, time integer, id integer,
    is_baseline integer, document text);
-- The side is 1 for what an action calls for, and -1 for what is stored.
create table listed (id integer, owner_id text, rest text, side integer)

-- name: add_fact
insert into facts values (?, ?, ?, ?, ?, ?, ?, ?)

-- name: add_row
insert into facts values (?, ?, ?, ?, null, null, 0, ?)

-- name: by_key
select tenant_id, subject, owner_id, name, time, is_baseline, document from facts
order by tenant_id, subject, owner_id, name, time, id, rowid

-- name: add_listed
insert into listed values (?, ?, ?, ?)

-- name: wrongly_listed
select distinct id from (select id from listed group by id, owner_id, rest having sum(side) <> 0)

-- What a commit writes. The writer joins those that have rows into a single statement, so triggers
-- and foreign keys see all of it at once. Apart from `tenant` and `now`, each parameter is one
-- column of the rows, in order.
--
-- New owners, scopes, balances and keys go in without ON CONFLICT: if another commit got there
-- first, this one read too little and has to run again.
--
-- An update says `= any (array[x])` of its index's first column, and takes the tenant from its rows.
-- With a plain `=`, a plan made while the table is tiny would scan it, and be kept as it grows.

-- name: move_shard
update shards s set
    last_transaction_id = w.transaction_id, last_line_id = w.line_id,
    last_session_id = w.session_id, last_time = moment(w.time), head_hash = decode(w.hash, 'hex')
from unnest(
    %(id)s::integer[], %(transaction_id)s::bigint[], %(line_id)s::bigint[],
    %(session_id)s::bigint[], %(time)s::bigint[], %(hash)s::text[]
) w (id, transaction_id, line_id, session_id, time, hash)
where s.id = any (array[w.id])

-- name: add_scopes
insert into scopes (tenant_id, scope) select %(tenant)s, unnest(%(scope)s::text[])

-- name: add_owners
-- A note may have line breaks, which an array of text cannot carry, so it travels as hex.
insert into owners (tenant_id, owner_id, frozen, note)
select %(tenant)s, unnest(%(owner_id)s::text[]), unnest(%(frozen)s::boolean[]),
    convert_from(decode(unnest(%(note)s::text[]), 'hex'), 'UTF8')

-- name: freeze_owners
update owners o set frozen = w.frozen, note = convert_from(decode(w.note, 'hex'), 'UTF8')
from (
    select %(tenant)s::integer, unnest(%(owner_id)s::text[]), unnest(%(frozen)s::boolean[]),
        unnest(%(note)s::text[])
) w (tenant_id, owner_id, frozen, note)
where o.owner_id = any (array[w.owner_id]) and o.tenant_id = w.tenant_id

-- name: add_balances
insert into balances (tenant_id, owner_id, currency)
select %(tenant)s, * from unnest(%(owner_id)s::text[], %(currency)s::text[])

-- name: put_sessions
insert into sessions
select id, %(tenant)s, scope, epoch, state, movement_count, byte_count, decode(head_hash, 'hex'),
    sales, moment(open_time), moment(settle_time)
from unnest(
    %(id)s::bigint[], %(scope)s::text[], %(epoch)s::bigint[], %(state)s::session_state[],
    %(movement_count)s::integer[], %(byte_count)s::integer[], %(head_hash)s::text[],
    %(sales)s::jsonb[], %(open_time)s::bigint[], %(settle_time)s::bigint[]
) w (id, scope, epoch, state, movement_count, byte_count, head_hash, sales, open_time, settle_time)
on conflict (id) do update set
    state = excluded.state, movement_count = excluded.movement_count,
    byte_count = excluded.byte_count, head_hash = excluded.head_hash, sales = excluded.sales,
    settle_time = excluded.settle_time

-- name: add_segments
insert into segments (
    tenant_id, time, first_line_id, session_id, first_number, item_count, scope, token_id, hash,
    bodies)
select %(tenant)s, (select moment(%(now)s)), unnest(%(first_line_id)s::bigint[]),
    unnest(%(session_id)s::bigint[]), unnest(%(first_number)s::bigint[]),
    unnest(%(item_count)s::smallint[]), unnest(%(scope)s::text[]), unnest(%(token_id)s::bigint[]),
    decode(unnest(%(hash)s::text[]), 'hex'), string_to_table(%(bodies)s, e'\f')

-- name: add_claims
insert into claims (key, line_id) select unnest(%(key)s::uuid[]), unnest(%(line_id)s::bigint[])

-- name: add_tallies
insert into tallies (
    tenant_id, time, first_line_id, last_line_id, amount_micros, session_id, owner_id, currency)
select %(tenant)s, (select moment(%(now)s)), unnest(%(first_line_id)s::bigint[]),
    unnest(%(last_line_id)s::bigint[]), unnest(%(amount_micros)s::numeric[]),
    unnest(%(session_id)s::bigint[]), unnest(%(owner_id)s::text[]), unnest(%(currency)s::text[])

-- name: add_follow_ups
insert into follow_ups (tenant_id, origin_id, step, line_id)
select %(tenant)s, unnest(%(origin_id)s::bigint[]), unnest(%(step)s::integer[]),
    unnest(%(line_id)s::bigint[])

-- name: add_transactions
insert into transactions (
    tenant_id, time, id, kind, key, session_id, origin_id, first_line_id, line_count, leg_count,
    memo, hash)
select %(tenant)s, (select moment(%(now)s)), unnest(%(id)s::bigint[]),
    unnest(%(kind)s::posting_kind[]), unnest(%(key)s::uuid[]), unnest(%(session_id)s::bigint[]),
    unnest(%(origin_id)s::bigint[]), unnest(%(first_line_id)s::bigint[]),
    unnest(%(line_count)s::smallint[]), unnest(%(leg_count)s::smallint[]),
    unnest(%(memo)s::text[]), decode(unnest(%(hash)s::text[]), 'hex')

-- name: add_entries
insert into entries (
    tenant_id, transaction_id, leg, kind, owner_id, shard, currency, amount_micros, mature_time,
    time)
select %(tenant)s, transaction_id, leg, kind, owner_id, shard, currency, amount_micros,
    moment(mature_time), case when kind in ('earned', 'receivable') then moment(%(now)s) end
from (
    select unnest(%(transaction_id)s::bigint[]), unnest(%(leg)s::smallint[]),
        unnest(%(kind)s::account_kind[]), unnest(%(owner_id)s::text[]),
        unnest(%(shard)s::smallint[]), unnest(%(currency)s::text[]),
        unnest(%(amount_micros)s::bigint[]), unnest(%(mature_time)s::bigint[])
) w (transaction_id, leg, kind, owner_id, shard, currency, amount_micros, mature_time)

-- name: add_accruals
insert into accruals (tenant_id, block, time, seller_id, currency, transaction_ids, amounts)
select %(tenant)s, unnest(%(block)s::bigint[]), (select moment(%(now)s)),
    unnest(%(seller_id)s::text[]), unnest(%(currency)s::text[]),
    unnest(%(transaction_ids)s::text[])::bigint[], unnest(%(amounts)s::text[])::bigint[]

-- name: claim_accruals
update accruals a set amounts = w.amounts, drain_id = w.drain_id
from (
    select unnest(%(block)s::bigint[]), moment(unnest(%(time)s::bigint[])),
        unnest(%(seller_id)s::text[]), unnest(%(currency)s::text[]),
        unnest(%(amounts)s::text[])::bigint[], unnest(%(drain_id)s::bigint[])
    offset 0
) w (block, time, seller_id, currency, amounts, drain_id)
where a.block = any (array[w.block])
  and (a.time, a.seller_id, a.currency) = (w.time, w.seller_id, w.currency)

-- name: use_allowances
update allowances a set used_micros = w.used_micros
from (
    select %(tenant)s::integer, unnest(%(scope)s::text[]), unnest(%(owner_id)s::text[]),
        unnest(%(currency)s::text[]), unnest(%(used_micros)s::bigint[])
) w (tenant_id, scope, owner_id, currency, used_micros)
where a.scope = any (array[w.scope])
  and (a.owner_id, a.currency, a.tenant_id) = (w.owner_id, w.currency, w.tenant_id)

-- name: put_allowances
insert into allowances
select scope, owner_id, currency, %(tenant)s, grant_id, cap_micros, used_micros,
    moment(expire_time), allow_transfers
from unnest(
    %(scope)s::text[], %(owner_id)s::text[], %(currency)s::text[], %(grant_id)s::text[],
    %(cap_micros)s::bigint[], %(used_micros)s::bigint[], %(expire_time)s::bigint[],
    %(allow_transfers)s::boolean[]
) w (scope, owner_id, currency, grant_id, cap_micros, used_micros, expire_time, allow_transfers)
on conflict (scope, owner_id, currency, tenant_id) do update set
    grant_id = excluded.grant_id, cap_micros = excluded.cap_micros,
    used_micros = excluded.used_micros, expire_time = excluded.expire_time,
    allow_transfers = excluded.allow_transfers

-- name: drop_allowances
delete from allowances a
using (
    select %(tenant)s::integer, unnest(%(scope)s::text[]), unnest(%(owner_id)s::text[]),
        unnest(%(currency)s::text[])
) w (tenant_id, scope, owner_id, currency)
where a.scope = any (array[w.scope])
  and (a.owner_id, a.currency, a.tenant_id) = (w.owner_id, w.currency, w.tenant_id)

-- name: add_dead_grants
insert into dead_grants (tenant_id, scope, owner_id, grant_id, currency)
select %(tenant)s, *
from unnest(%(scope)s::text[], %(owner_id)s::text[], %(grant_id)s::text[], %(currency)s::text[])
on conflict do nothing

-- name: add_holds
insert into holds (tenant_id, line_id, expire_time)
select %(tenant)s, unnest(%(line_id)s::bigint[]), moment(unnest(%(expire_time)s::bigint[]))

-- name: drop_holds
delete from holds where line_id = any (%(line_id)s::bigint[])

-- name: put_subscriptions
insert into subscriptions (tenant_id, key, line_id, state, renewal_count, paid_until_time)
select %(tenant)s, unnest(%(key)s::uuid[]), unnest(%(line_id)s::bigint[]),
    unnest(%(state)s::subscription_state[]), unnest(%(renewal_count)s::integer[]),
    moment(unnest(%(paid_until_time)s::bigint[]))
on conflict (key) do update set
    state = excluded.state, renewal_count = excluded.renewal_count,
    paid_until_time = excluded.paid_until_time

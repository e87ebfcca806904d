-- The ways to find rows that are not plain equality. Each is named TABLE_by_COLUMNS, and gives the
-- columns of its row's class for one row `w` of the values asked for.

-- name: claimed_lines_by_key
select key, row, case when row is null then '{}' else follow_up_documents(line_id) end as follow_ups,
    case when row is null then is_archived_line(line_id) else false end as is_archived
from (select key, line_id, line_document(line_id) as row from claims where key = w.key offset 0) c

-- name: claimed_postings_by_key
select t.key, t.id, t.line_count, t.memo, e.owner_id, e.currency, e.amount_micros,
    false as is_archived
from transactions t left join lateral (
    select * from entries where transaction_id = t.id and leg = 0 offset 0
) e on true
where t.key = w.key
union all
select key, transaction_id, 0::smallint, '', null, null, null, true from archived_keys where key = w.key

-- name: later_lines_by_origin_id_and_step
select origin_id, step, line_document(line_id) as row from follow_ups
where (origin_id, step) = (w.origin_id, w.step)

-- name: sessions_by_scope
-- The latest one.
select * from sessions where (scope, tenant_id) = (w.scope, w.tenant_id) order by epoch desc limit 1

-- name: maturities_by_source_id_and_seller_id
-- Asked for by a sale's transaction or session, and answered by what credited the share: that
-- source, or the drain.
select c.source_id, e.owner_id as seller_id, e.currency, e.mature_time
from (
    select w.source_id, w.source_id as transaction_id
    union all
    select w.source_id, id from transactions where session_id = w.source_id
    union all
    select drain_id, drain_id from share_of(w.source_id, w.seller_id)
) c, lateral (select time from transactions where id = c.transaction_id offset 0) t,
    lateral (select code from currencies where tenant_id = w.tenant_id offset 0) k, lateral (
    -- As a range of rows, so that only the seller's index fits: a net has hundreds of entries.
    select * from entries
    where (owner_id, currency, tenant_id, time) = (w.seller_id, k.code, w.tenant_id, t.time)
      and (time, transaction_id) between (t.time, c.transaction_id) and (t.time, c.transaction_id)
    offset 0
) e
where e.mature_time is not null

-- name: seller_sums_by_owner_id_and_currency
select w.owner_id, w.currency, parked_micros(w.tenant_id, w.owner_id, w.currency) as parked,
    waiting_micros(w.tenant_id, w.owner_id, w.currency, commit_time()) as waiting

-- name: accruals_by_block_and_time_and_seller_id_and_currency
-- A misshapen row reads as missing, which stops only the operations that need it.
select * from accruals
where (block, time, seller_id, currency) = (w.block, w.time, w.seller_id, w.currency)
  and is_paired(transaction_ids, amounts)

-- name: entitlements_by_sku_and_owner_ids
-- Those of the items that the offer grants.
select e.* from (
    select unnest(item_ids) from offers where (sku, tenant_id) = (w.sku, w.tenant_id) offset 0
) granted (item_id), lateral (
    select * from entitlements
    where owner_id = any (w.owner_ids)
      and (item_id, tenant_id) = (granted.item_id, w.tenant_id)
    offset 0
) e

-- name: lots_by_owner_id_and_currency_and_wanted_and_most_overdue
-- Most wallets have a few lots, and reading them all is cheaper than choosing.
with few as materialized (
    select * from lots
    where (owner_id, currency, tenant_id) = (w.owner_id, w.currency, w.tenant_id) and is_live
    order by queue, expire_time, time, line_id limit 5
)
select * from few
union all
select chosen.* from (select * from few offset 4) fifth, front_lots(
    fifth.tenant_id, w.owner_id, w.currency, w.wanted::numeric, w.most_overdue::bigint) chosen

-- name: overdue_by_owner_id_and_currency
select w.owner_id, w.currency, json_object_agg(queue, micros) as by_queue
from balances b, overdue_lots(b, commit_time())
where (b.owner_id, b.currency, b.tenant_id) = (w.owner_id, w.currency, w.tenant_id)
having count(*) > 0

-- name: allowances_by_owner_id
select a.* from allowances_of(w.tenant_id, w.owner_id) k, lateral (
    select * from allowances
    where (scope, owner_id, currency, tenant_id) = (k.scope, w.owner_id, k.currency, w.tenant_id)
    offset 0
) a

-- name: due
-- The item is the tenant. One whose pass is under way stays due until that ends.
select t.tenant_id::bigint as id, coalesce(time, now()) as due_time, 1 as weight,
    t.tenant_id::text as bucket_key
from (
    select (select time from oldest_accruals where tenant_id = t.tenant_id order by time limit 1)
    offset 0
) oldest (time)
where time <= now() - duration_setting(t.settings, 'drain_interval')
    or t.tenant_id = any (%(under_way)s::integer[])

-- name: start
-- For each tenant: the time, the drain interval, the pending shares' count, and whether they add
-- up to more than the accrual accounts hold.
select json_agg(json_build_array(
    t.tenant_id, micros(clock_timestamp()),
    extract(epoch from duration_setting(t.settings, 'drain_interval')), share_count, has_surplus))
from tenants t, lateral (
    select coalesce(sum(count), 0) as share_count, coalesce(bool_or(parked > (
        select coalesce(sum(amount_micros), 0)
        from totals_before(t.tenant_id, p.currency, 'settlement_accrual', 'infinity'))), false)
        as has_surplus
    from (
        select currency, count(*), sum(parked_micros) as parked from pending_accruals
        where tenant_id = t.tenant_id group by currency
    ) p
) pending
where t.tenant_id = any (%(tenant_ids)s::integer[])

-- name: next_rows
select json_agg(document order by w.place, found.place)
from unnest(
    %(tenant_ids)s::integer[], %(seller_ids)s::text[], %(currencies)s::text[], %(times)s::bigint[],
    %(blocks)s::bigint[], %(untils)s::bigint[], %(wanted)s::integer[]
) with ordinality w (tenant_id, seller_id, currency, time, block, until, wanted, place),
    next_accruals(
        w.tenant_id, w.seller_id, w.currency, moment(w.time), w.block, moment(w.until), w.wanted,
        %(most)s::integer) with ordinality found (document, place)

-- name: evidence
-- The rows as they are now, their sales, and the latest follow-up of each order that has any. One
-- statement, since a refund changes a row and adds a follow-up at once.
with asked as materialized (
    select w.place, a.*, w.has_surplus and a.drain_id is null
        and was_drained(a.tenant_id, a.seller_id, a.currency, a.time, a.transaction_ids) as was_drained
    from (
        select place, seller_id, currency, moment(time) as time, block, has_surplus
        from unnest(
            %(seller_ids)s::text[], %(currencies)s::text[], %(times)s::bigint[],
            %(blocks)s::bigint[], %(have_surplus)s::boolean[]
        ) with ordinality listed (seller_id, currency, time, block, has_surplus, place)
        offset 0
    ) w, lateral (
        select * from accrual_documents
        where (block, time, seller_id, currency) = (w.block, w.time, w.seller_id, w.currency) offset 0
    ) a
),
sales as materialized (
    select array(select distinct unnest(transaction_ids) from asked where drain_id is null) as ids
)
select json_build_array(
    array(select json_build_array(place - 1, document, was_drained) from asked),
    postings(ids),
    array(
        select json_build_array(origin_id, line_body(line_id)) from (
            select distinct on (origin_id) origin_id, line_id from follow_ups
            where origin_id = any (array(
                select coalesce(origin_id, first_line_id) from transactions where id = any (ids)))
            order by origin_id desc, step desc
        ) latest))
from sales

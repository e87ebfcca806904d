-- name: start
-- The time, the pending shares' count, and whether they add up to more than the accrual accounts hold.
select json_build_array(micros(clock_timestamp()), coalesce(sum(count), 0), coalesce(bool_or(
    parked > (
        select coalesce(sum(amount_micros), 0)
        from totals_before(%(tenant)s, p.currency, 'settlement_accrual', 'infinity'))), false))
from (
    select currency, count(*), sum(parked_micros) as parked from pending_accruals
    where tenant_id = %(tenant)s group by currency
) p

-- name: slice
select json_agg(document) from drain_slice(
    %(tenant)s, %(seller_id)s, %(currency)s, moment(%(time)s), %(block)s, moment(%(until)s),
    %(wanted)s, %(most)s) document

-- name: latest_follow_ups
-- Of those of these orders that have any.
select json_agg(json_build_array(origin_id, line_body(line_id))) from (
    select distinct on (origin_id) origin_id, line_id from follow_ups
    where origin_id = any (%(ids)s::bigint[]) order by origin_id desc, step desc
) latest

-- name: drained_before
-- Whether an earlier drain of this seller names any of these sales.
select exists (
    select from entries e join transactions t on t.id = e.transaction_id,
        json_array_elements_text(nullif(t.memo, '')::json -> 'accrual_ids') named
    where (e.owner_id, e.currency, e.tenant_id) = (%(seller_id)s, %(currency)s, %(tenant)s)
      and e.time >= (select min(time) from transactions where id = any (%(ids)s::bigint[]))
      and named::bigint in (select unnest(%(ids)s)))

-- name: backlogs
-- A row for each tenant in the range. An idle one costs a look at five indexes. A plan for min()
-- that was made while a table was small would read all of the tenant's rows.
with oldest as materialized (
    select t.tenant_id, t.name, (t.settings ->> 'backlog_advisory_age')::bigint as advisory_age,
        (select time from oldest_accruals
         where tenant_id = t.tenant_id
         order by 1 limit 1) as parked,
        (select open_time from sessions
         where tenant_id = t.tenant_id and settle_time is null
         order by 1 limit 1) as opened,
        (select expire_time from holds
         where tenant_id = t.tenant_id
         order by 1 limit 1) as expires,
        (select due_time from subscriptions
         where tenant_id = t.tenant_id and state = 'active'
         order by 1 limit 1) as renews,
        (select expire_time from lots
         where tenant_id = t.tenant_id and is_live and expire_time > 'epoch'
         order by 1 limit 1) as runs_out
    from tenants t where t.tenant_id between %(first)s::integer and %(last)s::integer
)
select json_agg(json_build_array(
    name, advisory_age,
    greatest(micros(now()) - micros(parked), 0),
    (select coalesce(json_object_agg(code, case when parked is null then 0 else (
        select coalesce(sum(amount_micros), 0)
        from totals_before(o.tenant_id, code, 'settlement_accrual', 'infinity')) end), '{}')
     from currencies where tenant_id = o.tenant_id),
    greatest(micros(now()) - micros(opened), 0),
    case when opened is null then 0 else (
        select count(*) from sessions where tenant_id = o.tenant_id and settle_time is null) end,
    case when opened is null then '{}' else (
        select coalesce(json_object_agg(key, amount), '{}') from (
            select key, sum(value::numeric) as amount from sessions, jsonb_each(sales)
            where tenant_id = o.tenant_id and settle_time is null group by key) by_currency) end,
    greatest(micros(now()) - micros(expires), 0),
    greatest(micros(now()) - micros(renews), 0),
    greatest(micros(now()) - micros(runs_out), 0)))
from oldest o

-- name: parked_count
select coalesce(sum(share_count), 0) from undrained where tenant_id = %(tenant)s

-- The worker's questions. Those named after a task run across tenants, and cost an idle tenant one
-- look at an index. They must not raise on one tenant's damaged row, so they cast nothing blindly.

-- name: lease
select pg_try_advisory_xact_lock(hashtext('fleetledger ' || %(task)s), %(tenant)s::integer)

-- name: settle
select json_agg(tenant_id) from tenants t where (
    select true from sessions s where s.tenant_id = t.tenant_id and settle_time is null
      and (state = 'sealed'
        or (extract(epoch from now()) - extract(epoch from open_time)) * 1000000
          >= case jsonb_typeof(settings -> 'session_max_age')
            when 'number' then (settings -> 'session_max_age')::numeric else 0 end)
    order by open_time limit 1)

-- name: drain
select json_agg(tenant_id) from tenants t where (
    select (extract(epoch from now()) - extract(epoch from time)) * 1000000
        >= case jsonb_typeof(settings -> 'drain_interval')
          when 'number' then (settings -> 'drain_interval')::numeric else 0 end
    from oldest_accruals a where a.tenant_id = t.tenant_id order by time limit 1)

-- name: expire
select json_agg(tenant_id) from tenants t where (
    select expire_time <= now() from holds h where h.tenant_id = t.tenant_id
    order by expire_time limit 1)

-- name: renew
select json_agg(tenant_id) from tenants t where (
    select paid_until_time <= now() from subscriptions s
    where s.tenant_id = t.tenant_id and state = 'active' order by paid_until_time limit 1)

-- name: due_sessions
select json_agg(json_build_array(id, document)) from (
    select id, case when isfinite(open_time) then document end as document from session_documents
    where tenant_id = %(tenant)s and settle_time is null and id <> all (%(skip)s::bigint[])
      and (state = 'sealed' or open_time <= (
        select now() - (settings ->> 'session_max_age')::bigint * interval '1 microsecond'
        from tenants where tenant_id = %(tenant)s))
    order by open_time limit %(limit)s::integer
) due

-- name: due_holds
select json_agg(json_build_array(line_id, line_body(line_id), 0)) from (
    select line_id from holds
    where tenant_id = %(tenant)s and expire_time <= now() and line_id <> all (%(skip)s::bigint[])
    order by expire_time limit %(limit)s::integer
) due

-- name: due_renewals
select json_agg(json_build_array(line_id, line_body(line_id), renewal_count)) from (
    select line_id, renewal_count from subscriptions
    where tenant_id = %(tenant)s and state = 'active' and paid_until_time <= now()
      and line_id <> all (%(skip)s::bigint[])
    order by paid_until_time limit %(limit)s::integer
) due

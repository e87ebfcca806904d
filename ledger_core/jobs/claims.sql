-- name: waiting
-- The tenants that have an item due. The job's own query takes the place of JOB_QUERY. An idle
-- tenant costs one look at an index.
select * from tenants t where (
    select true from (JOB_QUERY) due
    where id not in (select unnest(%(resting)s::bigint[])) order by due_time limit 1)

-- name: claim
-- Finds a slice of a job's due items in all tenants, and locks their buckets.
with waiting as materialized (WAITING),
-- Enough for several replicas is looked at, and each tenant gets an equal part of that.
allowed as materialized (
    select %(slice_weight)s::integer * %(slices_seen)s::integer / greatest(count(*), 1) + 1 as items
    from waiting
),
seen as materialized (
    select t.tenant_id, id, due_time, weight, weight_before,
        hashtext(bucket_key) & (%(buckets)s::integer - 1) as bucket,
        place = (select items from allowed) as is_last_allowed
    from waiting t, lateral (
        select *, sum(weight) over oldest_first - weight as weight_before,
            row_number() over oldest_first as place
        from (
            select * from (JOB_QUERY) due
            where id not in (select unnest(%(resting)s::bigint[]))
            order by due_time limit (select items from allowed)
        ) oldest
        window oldest_first as (order by due_time rows unbounded preceding)
    ) of_tenant
),
-- Every tenant's first item comes before any tenant's second.
buckets as materialized (
    select bucket, sum(weight) as weight from seen group by bucket
    order by min(weight_before), random()
),
wanted as materialized (
    select least(count(*), ceil(count(*) * %(slice_weight)s / sum(weight))) as bucket_count
    from buckets
),
-- LIMIT stops the locking once there are enough, which leaves the rest to other replicas.
locked as materialized (
    select bucket from buckets
    where pg_try_advisory_xact_lock(hashtext('fleetledger ' || %(task)s), bucket)
    limit (select bucket_count from wanted)
),
taken as materialized (
    select tenant_id, id, due_time from (
        select *, sum(weight) over (order by weight_before, random() rows unbounded preceding)
            - weight as slice_before
        from seen where bucket = any (array(select bucket from locked))
    ) claimed
    where slice_before < %(slice_weight)s
)
select json_build_array(
    array(select json_build_array(tenant_id, id, due_time) from taken order by tenant_id, id),
    (select count(*) > (select count(*) from taken) or coalesce(bool_or(is_last_allowed), false)
     from seen),
    (select count(*) from locked) < (select bucket_count from wanted))

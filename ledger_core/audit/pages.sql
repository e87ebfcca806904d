-- Pages of history for ledger_core/audit/pages.py. A query with many values gives one JSON array for
-- each field of a class, in that class's order. The limits on the rows that belong to a page are far
-- above what the ledger writes, and only keep forged rows from filling the memory.

-- name: allow_scans
-- Pages walk along indexes, whatever the statistics say. Checks read whole tables, and row-level
-- security makes the planner expect so few rows that it would join them by nested loops.
select set_config('enable_seqscan', %(allowed)s, true),
    set_config('enable_bitmapscan', %(allowed)s, true),
    set_config('enable_nestloop', case %(allowed)s when 'on' then 'off' else 'on' end, true),
    set_config('work_mem', '32MB', true),
    set_config('plan_cache_mode', 'force_custom_plan', true)

-- name: tenants
select json_agg(json_build_array(tenant_id, name)) from tenants

-- name: deleted_tenants
select json_agg(json_build_array(id, to_char(delete_time at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')))
from tenant_roll where delete_time is not null

-- name: row_count
-- Each line is read twice: in its chain, and with the rows that lead to it.
select coalesce(sum(count_of(last_transaction_id) + 2 * count_of(last_line_id)), 0) - (
    select coalesce(sum(count_of(last_transaction_id) + 2 * count_of(last_line_id)), 0)
    from archive_heads where not %(reads_files)s::boolean)
from shards

-- name: span
select json_build_array(
    shard_start(first_shard(%(tenant)s::integer)) - 1, shard_end(last_shard(%(tenant)s)))

-- name: transaction_ids
select json_agg(id order by id)
from (
    select id, sum(1 + leg_count + line_count + octet_length(memo) / 200)
        over (order by id rows between unbounded preceding and 1 preceding) as rows_before
    from (
        select * from transactions where id > %(after)s::bigint and id <= %(last)s::bigint
        order by id limit %(rows)s::integer / 5 + 1
    ) t
) page
where coalesce(rows_before, 0) < %(rows)s::integer

-- name: shares
select json_agg(a.transaction_id), json_agg(a.tenant_id), json_agg(micros(a.time)),
    json_agg(a.seller_id), json_agg(a.currency), json_agg(a.parked_micros), json_agg(a.drain_id),
    json_agg((
        select line_body(line_id) from follow_ups where origin_id = (
            select coalesce(origin_id, first_line_id) from transactions where id = a.transaction_id)
        order by step desc limit 1))
from (
    select * from shares
    where block between block_of(%(first)s::bigint) and block_of(%(last)s::bigint)
      and transaction_id between %(first)s and %(last)s
    order by block limit 250000
) a

-- name: sessions
select json_agg(d.document order by d.id)
from (
    select id, sum(greatest(movement_count, byte_count / 60) + 4::bigint)
        over (order by id rows between unbounded preceding and 1 preceding) as rows_before
    from (
        select * from sessions where id > %(after)s::bigint and id <= %(last)s::bigint
        order by id limit %(rows)s::integer / 10 + 1
    ) s
) page, lateral (select id, document from session_documents where id = page.id offset 0) d
where coalesce(rows_before, 0) < %(rows)s::integer

-- name: journals
select document, bodies from segment_documents
where session_id between %(first)s::bigint and %(last)s::bigint
order by session_id, first_number limit 100000

-- name: net_ids
select json_agg(id) from (
    select id from transactions where session_id between %(first)s::bigint and %(last)s::bigint
    limit 100000
) page

-- name: segments
select d.document, d.bodies
from (
    select first_line_id, sum(4 + greatest(item_count, size / 100))
        over (order by first_line_id rows between unbounded preceding and 1 preceding) as rows_before
    from (
        select first_line_id, item_count, octet_length(bodies) + octet_length(texts) as size
        from segments
        where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint
        order by first_line_id limit %(rows)s::integer / 10 + 1
    ) s
) page, lateral (select * from segment_documents where first_line_id = page.first_line_id offset 0) d
where coalesce(rows_before, 0) < %(rows)s::integer order by page.first_line_id

-- name: before_next_segment
select coalesce((
    select first_line_id - 1 from segments
    where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint
    order by first_line_id limit 1), %(last)s)

-- name: tallies
select json_agg(first_line_id), json_agg(last_line_id), json_agg(micros(time)), json_agg(session_id),
    json_agg(tenant_id), json_agg(amount_micros), json_agg(owner_id), json_agg(currency)
from (
    select * from tallies where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint
    order by first_line_id limit 250000
) page

-- name: edge
select coalesce(json_object_agg(shard_id, last_line_id), '{}') from archive_heads

-- name: open_claims
-- This cursor and the next give a few thousand rows at each fetch, and none of archived lines.
declare claims_by_line no scroll cursor for
select json_agg(json_build_array(line_id, replace(key::text, '-', '')) order by line_id)
from claims where line_id > %(after)s::bigint and line_id <= %(last)s::bigint
  and line_id > coalesce((%(edge)s::jsonb -> shard_of(line_id)::text)::bigint, line_id - 1)
group by line_id / 4096 order by line_id / 4096

-- name: open_follow_ups
declare follow_ups_by_line no scroll cursor for
select json_agg(json_build_array(line_id, origin_id, step, tenant_id) order by line_id)
from follow_ups where (origin_id > %(after)s::bigint and origin_id <= %(last)s::bigint
    or line_id > %(after)s and line_id <= %(last)s)
  and line_id > coalesce((%(edge)s::jsonb -> shard_of(line_id)::text)::bigint, line_id - 1)
group by line_id / 4096 order by line_id / 4096

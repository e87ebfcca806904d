-- Pages of history for ledger_core/audit/pages.py. A query with many values gives one JSON array for
-- each field of a class, in that class's order. The limits on the rows that belong to a page are far
-- above what the ledger writes, and only keep forged rows from filling the memory.

-- name: allow_scans
-- Pages walk along indexes, whatever the statistics say. Sums read whole tables, and row-level
-- security makes the planner expect so few rows that it would join them by nested loops.
select set_config('enable_seqscan', %(allowed)s, true),
    set_config('enable_bitmapscan', %(allowed)s, true),
    set_config('enable_nestloop', case %(allowed)s when 'on' then 'off' else 'on' end, true),
    set_config('work_mem', '32MB', true),
    set_config('plan_cache_mode', 'force_custom_plan', true)

-- name: tenants
select json_agg(json_build_array(tenant_id, name)) from tenants

-- name: row_count
-- Each line is read twice: in its chain, and with the rows that lead to it.
select coalesce(sum((last_transaction_id & (1::bigint << 39) - 1)
    + 2 * (last_line_id & (1::bigint << 39) - 1)), 0)
from shards

-- name: transactions
select json_agg(id), json_agg(tenant_id), json_agg(micros(time)), json_agg(kind),
    json_agg(replace(key::text, '-', '')), json_agg(session_id), json_agg(origin_id),
    json_agg(first_line_id), json_agg(line_count), json_agg(leg_count), json_agg(memo),
    json_agg(encode(hash, 'hex'))
from (
    select *, sum(1 + leg_count + line_count + octet_length(memo) / 200)
        over (order by id rows between unbounded preceding and 1 preceding) as rows_before
    from (
        select * from transactions where id > %(after)s::bigint and id <= %(last)s::bigint
        order by id limit %(rows)s::integer / 5 + 1
    ) t
) page
where coalesce(rows_before, 0) < %(rows)s::integer

-- name: entries
select json_agg(transaction_id), json_agg(leg), json_agg(micros(time)), json_agg(kind),
    json_agg(owner_id), json_agg(shard), json_agg(currency), json_agg(amount_micros),
    json_agg(micros(mature_time))
from (
    select * from entries where transaction_id between %(first)s::bigint and %(last)s::bigint
    order by transaction_id, leg limit 250000
) page

-- name: shares
select json_agg(a.transaction_id), json_agg(a.tenant_id), json_agg(micros(a.time)),
    json_agg(a.seller_id), json_agg(a.currency), json_agg(a.parked_micros), json_agg(a.drain_id),
    json_agg((
        select line_body(line_id) from follow_ups where origin_id = (
            select coalesce(origin_id, first_line_id) from transactions where id = a.transaction_id)
        order by step desc limit 1))
from (
    select * from shares
    where block between %(first)s::bigint >> 10 and %(last)s::bigint >> 10
      and transaction_id between %(first)s and %(last)s
    order by block limit 250000
) a

-- name: segments_holding
select document, bodies from segment_documents where first_line_id = any (array(
    select (
        select first_line_id from segments where first_line_id between w.lowest and w.id
        order by first_line_id desc limit 1)
    from (select id, greatest(id, 255) - 255 from unnest(%(ids)s::bigint[]) id offset 0) w (id, lowest)))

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

-- name: nets
select json_agg(session_id), json_agg(id), json_agg(time), json_agg(memo), json_agg(kind),
    json_agg(owner_id), json_agg(currency), json_agg(amount_micros)
from (
    select t.*, e.kind, e.owner_id, e.currency, e.amount_micros
    from (
        select session_id, id, micros(time) as time, memo from transactions
        where session_id between %(first)s::bigint and %(last)s::bigint offset 0
    ) t, lateral (select * from entries where transaction_id = t.id offset 0) e
    limit 1000000
) page

-- name: segments
select d.document, d.bodies
from (
    select first_line_id, sum(4 + greatest(item_count, size / 100))
        over (order by first_line_id rows between unbounded preceding and 1 preceding) as rows_before
    from (
        select first_line_id, item_count, octet_length(bodies) as size from segments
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

-- name: open_claims
declare claims_by_line no scroll cursor for
select json_agg(json_build_array(line_id, replace(key::text, '-', '')) order by line_id)
from claims where line_id > %(after)s::bigint and line_id <= %(last)s::bigint
group by line_id >> 12 order by line_id >> 12

-- name: open_follow_ups
declare follow_ups_by_line no scroll cursor for
select json_agg(json_build_array(line_id, origin_id, step, tenant_id) order by line_id)
from follow_ups where origin_id > %(after)s::bigint and origin_id <= %(last)s::bigint
  or line_id > %(after)s and line_id <= %(last)s
group by line_id >> 12 order by line_id >> 12

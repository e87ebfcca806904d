-- The export's reads. Rows come as one text of tab-separated values, which Arrow parses in bulk.
-- No id holds a control character, so nothing needs quoting.

-- name: now
select micros(clock_timestamp())

-- name: wait_out_writers
-- After this, every commit with a time before now is visible.
select wait_out_writers(%(tenant)s)

-- name: wait_without_limit
-- The last of these frees the lock of a run whose machine has gone.
select set_config('lock_timeout', '0', true), set_config('statement_timeout', '0', true),
    set_config('idle_in_transaction_session_timeout', '10min', true)

-- name: lock
-- In a range that spells "flex", to stay clear of other programs.
select pg_advisory_xact_lock((x'666c6578'::bigint << 32) + %(tenant)s::integer)

-- name: walk_indexes
select set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('max_parallel_workers_per_gather', '0', true)

-- name: ledger
-- The same in a restored copy, and different in every other ledger.
select to_json(left(encode(sha256(convert_to('export ' || seal, 'UTF8')), 'hex'), 32))
from token_seal

-- name: line_counts
select json_agg(json_build_array(name, tenant_id, (
    select coalesce(sum(count_of(last_line_id)), 0) from shards s
    where s.id between first_shard(t.tenant_id) and last_shard(t.tenant_id))) order by name)
from tenants t

-- name: starts
select json_agg(shard_start(id) order by id) from shards
where id between (select first_shard(%(tenant)s)) and (select last_shard(%(tenant)s))

-- name: marks
-- The class Mark for each pair of ids. Its time is zero if the rows are missing or inside a cut.
select json_agg(json_build_array(w.transaction_id, w.line_id, coalesce(micros(case
    when (w.transaction_id, w.line_id) = (h.last_transaction_id, h.last_line_id) then h.last_time
    else greatest(
        (select time from transactions
         where id = w.transaction_id and id > coalesce(h.last_transaction_id, 0)),
        (select time from (
            select * from segments where first_line_id between w.earliest and w.line_id
            order by first_line_id desc limit 1) s
         where first_line_id + count_lines(bodies) - 1 = w.line_id
           and w.line_id > coalesce(h.last_line_id, 0)))
    end), 0)) order by w.line_id)
from (
    select *, earliest_segment(line_id) as earliest
    from unnest(%(transaction_ids)s::bigint[], %(line_ids)s::bigint[]) m (transaction_id, line_id)
    offset 0
) w, archive_head(w.line_id) h

-- name: cut_after
select document from archive_cuts where tenant_id = %(tenant)s and end_time > moment(%(time)s)
order by number limit 1

-- name: is_any_archived
select exists (select from unnest(%(line_ids)s::bigint[]) id where is_archived_line(id))
    or exists (select from unnest(%(transaction_ids)s::bigint[]) id where is_archived_transaction(id))

-- name: times_ahead
-- The time of the first row that is still to export, and about the time by which there are `steps`
-- times `step` of them. It samples each shard's lines and transactions at every step.
with heads as materialized (
    select m.*, s.last_transaction_id, s.last_line_id
    from unnest(%(transaction_ids)s::bigint[], %(line_ids)s::bigint[]) m (transaction_id, line_id),
        lateral (select shard_of(m.line_id)::integer offset 0) w (shard_id),
        lateral (select * from shards where id = w.shard_id offset 0) s
),
samples as materialized (
    select w.id = h.transaction_id + 1 as is_first, (
        select time from transactions where id between w.id and h.last_transaction_id
        order by id limit 1)
    from heads h, generate_series(h.transaction_id + 1, least(h.last_transaction_id,
        h.transaction_id + 1 + %(step)s::bigint * %(steps)s::bigint), %(step)s::bigint) w (id)
    union all
    select w.id = h.line_id + 1, (
        select time from segments where first_line_id between w.id and h.last_line_id
        order by first_line_id limit 1)
    from heads h, generate_series(h.line_id + 1, least(h.last_line_id,
        h.line_id + 1 + %(step)s::bigint * %(steps)s::bigint), %(step)s::bigint) w (id)
)
select json_build_array(
    (select micros(min(time)) from samples),
    (select micros(time) from samples where not is_first
     order by time offset %(steps)s::bigint - 1 limit 1))

-- name: ids_before
-- Each shard's last transaction and last line before a time. A shard's times never go back.
select json_agg(json_build_array(
    coalesce((
        select id - 1 from transactions
        where id > m.transaction_id and id <= s.last_transaction_id and time >= moment(%(time)s)
        order by id limit 1), s.last_transaction_id),
    coalesce((
        select first_line_id - 1 from segments
        where first_line_id > m.line_id and first_line_id <= s.last_line_id
          and time >= moment(%(time)s)
        order by first_line_id limit 1), s.last_line_id)))
from unnest(%(transaction_ids)s::bigint[], %(line_ids)s::bigint[]) m (transaction_id, line_id),
    lateral (select shard_of(m.line_id)::integer offset 0) w (shard_id),
    lateral (select * from shards where id = w.shard_id offset 0) s

-- name: segments
select string_agg(concat(
        first_line_id, e'\t', micros(time), e'\t', session_id, e'\t', first_number, e'\t',
        item_count, e'\t', count_lines(bodies)), e'\n'),
    string_agg(bodies, e'\n')
from unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) r (first, last), lateral (
    select * from segments where first_line_id between r.first and r.last
    order by first_line_id offset 0) s

-- name: paid_lots
select string_agg(concat(line_id, e'\t', source, e'\t', price_currency), e'\n')
from lots where line_id = any (%(ids)s::bigint[]) and is_paid

-- name: transactions
select string_agg(concat(
        id, e'\t', micros(time), e'\t', kind, e'\t', session_id, e'\t', leg_count), e'\n'),
    json_object_agg(id, memo) filter (where memo <> '' and kind <> all (%(ignored)s::posting_kind[]))
from unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) r (first, last), lateral (
    select * from transactions where id between r.first and r.last order by id offset 0) t

-- name: entries
select string_agg(concat(
    transaction_id, e'\t', leg, e'\t', kind, e'\t', owner_id, e'\t', currency, e'\t',
    amount_micros, e'\t', micros(mature_time)), e'\n')
from unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) r (first, last), lateral (
    select * from entries where transaction_id between r.first and r.last offset 0) e

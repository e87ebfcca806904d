-- For copying.py. The arrays of ids have one element for each shard: its last before the part.

-- name: walk_indexes
select set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('work_mem', '32MB', true)

-- name: shards
select json_agg(id order by id) from shards where tenant_id = %(tenant)s

-- name: unsettled_at_cut
select json_agg((key::json ->> 0)::bigint) from archive_openings
where (name, tenant_id) = ('session', %(tenant)s)

-- name: full_at
-- The time by which the shards together have `step` times `samples` more rows, if they ever do.
select micros(time) from (
    select (select time from transactions where id = w.id) from (
        select last_id + n * %(step)s::bigint as id
        from unnest(%(transaction_ids)s::bigint[]) last_id, generate_series(1, %(samples)s::integer) n
        offset 0) w
    union all
    select (
        select time from segments where first_line_id between w.reach and w.id
        order by first_line_id desc limit 1
    ) from (
        select last_id + n * %(step)s as id, earliest_segment(last_id + n * %(step)s) as reach
        from unnest(%(line_ids)s::bigint[]) last_id, generate_series(1, %(samples)s) n
        where last_id + n * %(step)s <= (select last_line_id from shards where id = shard_of(last_id))
        offset 0) w
) sampled
where time is not null order by time offset %(samples)s - 1 limit 1

-- name: ends
-- Each shard's last transaction, line and session before a time. A shard's times never go back, so
-- halving finds each: the ids up to `low` are earlier, and those after `high` are not.
with recursive search (shard_id, noun, low, high) as (
    select s.id, n.* from unnest(
        %(transaction_ids)s::bigint[], %(line_ids)s::bigint[], %(session_ids)s::bigint[]
    ) w (transaction_id, line_id, session_id) join shards s on s.id = shard_of(w.line_id), lateral (
        values (1, transaction_id, last_transaction_id), (2, line_id, last_line_id),
            (3, session_id, last_session_id)
    ) n
    union all
    select shard_id, noun, case when is_earlier then middle else low end,
        case when is_earlier then high else middle - 1 end
    from search, lateral (select high - (high - low) / 2 offset 0) m (middle), lateral (
        -- A missing row counts as earlier, so that the check of the files meets the gap.
        select coalesce(moment(%(time)s::bigint) > case noun
            when 1 then (select time from transactions where id = middle)
            when 2 then (
                select time from segments where first_line_id <= middle
                order by first_line_id desc limit 1)
            else (select open_time from sessions where id = middle) end, true)
        offset 0
    ) s (is_earlier)
    where low < high
)
select json_agg(low order by shard_id, noun) from search where low >= high

-- name: transactions
-- The class Postings, without the bodies and the hashes before.
select json_build_array(
    json_agg(id), json_agg(micros(time)), json_agg(kind), json_agg(replace(key::text, '-', '')),
    json_agg(session_id), json_agg(origin_id), json_agg(first_line_id), json_agg(line_count),
    json_agg(memo), json_agg(note), '[]'::json,
    json_agg(encode(hash, 'hex')), null,
    (select json_build_array(
        json_agg(transaction_id), json_agg(kind), json_agg(owner_id), json_agg(shard),
        json_agg(currency), json_agg(amount_micros), json_agg(micros(mature_time)))
     from (
        select * from entries
        where transaction_id > %(after)s::bigint and transaction_id <= %(last)s::bigint
        order by transaction_id, leg) e
     having count(*) > 0))
from (select * from transactions where id > %(after)s and id <= %(last)s order by id) t
having count(*) > 0

-- name: segments
select first_line_id, micros(time), session_id, first_number, item_count, scope, token_id,
    encode(hash, 'hex'), texts, bodies, (select epoch from sessions where id = g.session_id)
from segments g
where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint order by first_line_id

-- name: settled
select json_agg(json_build_array(
    id, scope, epoch, encode(head_hash, 'hex'), micros(open_time), micros(settle_time)) order by id)
from sessions where id = any (%(ids)s::bigint[]) and settle_time < moment(%(time)s::bigint)

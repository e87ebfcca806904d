-- Each shard's head agrees with the rows that it has after the latest cut.

-- name: shard_heads
with stored as (
    select shard_of(id) as id, 'transaction' as noun, count(*), max(id) as last_id,
        max(time) as time
    from unarchived_transactions where id > %(after)s::bigint and id <= %(last)s::bigint group by 1
    union all
    -- Gaps between lines are found page by page.
    select s.id, 'line', l.id - coalesce(a.last_line_id, shard_start(s.id)), l.id, s.time from (
        select shard_of(first_line_id) as id, max(first_line_id) as last_segment_id, max(time) as time
        from segments where first_line_id > %(after)s and first_line_id <= %(last)s group by 1
    ) s left join archive_heads a on a.shard_id = s.id,
        lateral (select max(id) as id from line_documents where segment_id = s.last_segment_id) l
    where (s.last_segment_id <= a.last_line_id) is not true
    union all
    select shard_of(id), 'session', count(*), max(id), null
    from sessions left join archive_heads on shard_id = shard_of(id)
    where id > %(after)s and id <= %(last)s and (id <= last_session_id) is not true group by 1
),
heads as (
    select s.id, h.* from shards s left join archive_heads a on a.shard_id = s.id, lateral (values
        ('transaction', coalesce(a.last_transaction_id, shard_start(s.id)), s.last_transaction_id),
        ('line', coalesce(a.last_line_id, shard_start(s.id)), s.last_line_id),
        ('session', coalesce(a.last_session_id, session_start(s.id)), s.last_session_id)
    ) h (noun, base_id, last_id)
),
problems as (
    select id, format('its head ends at %s %s, but it has %s of them, up to %s',
        noun, coalesce(h.last_id::text, 'none'), coalesce(s.count, 0),
        coalesce(s.last_id::text, 'none')) as problem
    from heads h full join stored s using (id, noun)
    where (h.last_id, h.last_id::numeric - h.base_id)
        is distinct from (coalesce(s.last_id, h.base_id), coalesce(s.count, 0))
    union all
    select id, 'its last_time is not the time of its last write' from (
        select id, last_time as claimed, null::timestamptz as time from shards
        union all
        select id, null, time from stored
        union all
        select shard_id, null, last_time from archive_heads
    ) times
    group by id having max(claimed) <> coalesce(max(time), 'epoch')
    union all
    select id, 'its head is not the hash of its last transaction' from shards s
    where head_hash <> coalesce(
        (select hash from transactions where id = s.last_transaction_id),
        (select hash from archived_hashes where id = s.last_transaction_id),
        decode(repeat('00', 32), 'hex'))
    union all
    select shard_id(tenant_id, shard), 'is missing'
    from tenants t, generate_series(0, least(shard_count, 128) - 1) shard
    where not exists (select from shards where id = shard_id(t.tenant_id, shard))
    union all
    select id, 'belongs to no tenant' from shards s
    where tenant_id <> tenant_of_shard(id)
       or not exists (select from tenants where tenant_id = s.tenant_id)
)
select tenant_of_shard(id), 'shard ' || number_of_shard(id), problem
from problems order by id limit %(most)s::integer

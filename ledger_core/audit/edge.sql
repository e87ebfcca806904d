-- Row-level security narrows these to one tenant, if one is set.

-- name: heads
select json_agg(json_build_object(
    'shard_id', shard_id, 'last_transaction_id', last_transaction_id, 'last_line_id', last_line_id,
    'last_session_id', last_session_id, 'last_time', micros(last_time), 'hash', encode(hash, 'hex')))
from archive_heads

-- name: times
select json_agg(json_build_array(tenant_id, micros(cut_time))) from archive_times

-- name: cuts
select tenant_id, number, micros(end_time), document from archive_cuts order by tenant_id, number

-- name: openings
select tenant_id, name, key, state from archive_openings

-- name: key_sums
select json_agg(json_build_array(shard_id, total)) from (
    select shard_id, sum(key_term(key, id)) as total from (
        select shard_id, key, line_id from claims join archive_heads
            on shard_id = shard_of(line_id) and line_id <= last_line_id
        union all
        select shard_of(transaction_id), key, transaction_id from archived_keys
        union all
        select shard_id, key, id from transactions join archive_heads
            on shard_id = shard_of(id) and id <= last_transaction_id
        where key is not null and kind::text = any (%(kinds)s::text[])
    ) keys (shard_id, key, id)
    group by shard_id
) sums

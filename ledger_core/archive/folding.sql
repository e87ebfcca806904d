-- name: totals
-- Each one's last id and amount, or null. A minute is counted from 1970.
select json_agg((
    select json_build_array(last_id, amount_micros) from totals
    where (shard_id, currency, kind, minute) = (w.shard_id, w.currency, w.kind, w.minute) limit 1
) order by place)
from (
    select shard_id, currency, kind, moment(minute * 60000000) as minute, place
    from unnest(
        %(shard_ids)s::integer[], %(currencies)s::text[], %(kinds)s::text[], %(minutes)s::bigint[]
    ) with ordinality asked (shard_id, currency, kind, minute, place)
    offset 0
) w

-- name: at_times
-- Totals are kept by the minute, so the start of one costs a look at each shard.
select json_agg((
    select json_object_agg(kind, (
        select coalesce(sum(amount_micros), 0)
        from totals_before(%(tenant)s, %(currency)s, k.kind, w.cutoff)))
    from unnest(array['issuance', 'expired', 'lines', 'held']) k (kind)
) order by w.place)
from (
    select moment(time) as cutoff, place
    from unnest(%(times)s::bigint[]) with ordinality asked (time, place) offset 0
) w

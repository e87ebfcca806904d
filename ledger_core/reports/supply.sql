-- name: at_times
-- Totals are kept by the minute. Each shard's latest is read once, and an earlier time costs one
-- more look at each.
with latest as materialized (
    select t.* from unnest(array['issuance', 'expired', 'lines', 'held']) k (kind),
        totals_before(%(tenant)s, %(currency)s, k.kind, 'infinity') t
)
select json_agg((
    select coalesce(json_object_agg(kind, amount), '{}') from (
        select kind, coalesce(sum(case when minute < w.cutoff then amount_micros else (
            select amount_micros from past_totals
            where (shard_id, currency, kind) = (l.shard_id, l.currency, l.kind) and minute < w.cutoff
            order by minute desc limit 1) end), 0) as amount
        from latest l group by kind
    ) by_kind
) order by w.place)
from (
    select moment(time) as cutoff, place
    from unnest(%(times)s::bigint[]) with ordinality asked (time, place) offset 0
) w

-- name: fronts
-- The wallet, and the next lots of each of its queues after a place in the spending order.
select json_build_array(live_wallet(b, now()), (
    select coalesce(json_agg(json_build_array(
        line_id, is_paid, owner_id, currency, top_up_id, source, queue, micros(time),
        micros(expire_time), size_micros, price_currency, price_micros, amount_micros, held_micros)), '[]')
    from (
        select queue, s.* from jsonb_object_keys(b.lot_totals) q (queue), lateral (
            select greatest(moment(expire_time), case tier when 'expiring' then now() end), moment(time),
                line_id
            from unnest(
                %(tiers)s::text[], %(expire_times)s::bigint[], %(times)s::bigint[], %(line_ids)s::bigint[]
            ) w (tier, expire_time, time, line_id)
            where starts_with(q.queue, w.tier)
        ) s (after_expiry, after_time, after_id)
        offset 0
    ) q (name), lateral (
        select * from lots
        where (owner_id, currency, tenant_id, queue) = (b.owner_id, b.currency, b.tenant_id, q.name)
          and is_live and (expire_time, time, line_id) > (after_expiry, after_time, after_id)
          and spendable_micros(lots, now()) > 0
        order by expire_time, time, line_id limit %(limit)s::integer
    ) l))
from balances b where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)

-- name: outstanding
-- It hops along the index from each running total to the next, and reads each one's last row.
with recursive totals (source, price_currency, shard) as (
    select '' collate "C", '' collate "C", 0::smallint
    union all
    select n.* from totals t, lateral (
        select source, price_currency, shard from outstanding
        where (currency, tenant_id) = (%(currency)s, %(tenant)s)
          and (source, price_currency, shard, time) > (t.source, t.price_currency, t.shard, 'infinity')
        order by source, price_currency, shard, time limit 1
    ) n
)
select json_agg(json_build_array(source, price_currency, paid, value) order by source, price_currency)
from (
    select source, price_currency, sum(paid_micros) as paid, sum(value_micros) as value
    from totals t, lateral (
        select paid_micros, value_micros from outstanding
        where (currency, tenant_id, source, price_currency, shard)
            = (%(currency)s, %(tenant)s, t.source, t.price_currency, t.shard)
          and time < (select coalesce(moment(%(end_time)s), 'infinity'))
        order by time desc limit 1
    ) o
    group by source, price_currency having sum(paid_micros) <> 0
) sums

-- name: origins
select json_agg(json_build_array(w.line_id, json_build_array(top_up_id, price_currency)))
from unnest(%(line_ids)s::bigint[]) w (line_id), lateral (
    select top_up_id, price_currency from lots where line_id = w.line_id order by is_paid desc limit 1
) l

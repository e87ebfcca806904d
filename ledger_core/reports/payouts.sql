-- name: external
-- The ids of the payouts after a (time, id) and before `end`, oldest first.
with noted as (
    select p.time, p.transaction_id as id from (
        select * from external_payouts
        where tenant_id = %(tenant)s and time < (select moment(%(end)s))
          and (time, transaction_id) > ((select moment(%(time)s)), %(id)s::bigint)
        order by time, transaction_id
    ) p, lateral (
        select from entries
        where transaction_id = p.transaction_id and currency = %(currency)s limit 1
    ) e
    order by p.time, p.transaction_id limit %(limit)s::integer
),
-- Schema version 1 noted no payouts. The running totals say between which ids a shard paid out in
-- each minute of that time.
minutes as (
    select t.minute, t.first_id, least(t.last_id, v.last_transaction_id) as last_id
    from version_1_ends v, lateral (
        select * from totals
        where (shard_id, currency, kind) = (v.shard_id, %(currency)s, 'paid_out')
          and minute > (select moment(%(time)s) - interval '1 minute')
          and minute < (select moment(%(end)s)) and minute <= v.last_time
        offset 0
    ) t
    where v.shard_id between (select first_shard(%(tenant)s)) and (select last_shard(%(tenant)s))
    order by t.minute offset 0
),
unnoted as (
    select t.* from minutes m, lateral (
        select time, id from transactions
        where id between m.first_id and m.last_id and kind = 'payout' and line_count = 0
          and time < moment(%(end)s) and (time, id) > (moment(%(time)s), %(id)s)
        offset 0
    ) t, lateral (
        select from entries where transaction_id = t.id and currency = %(currency)s limit 1
    ) e
    order by m.minute fetch first (%(limit)s) rows with ties
)
select json_agg(id order by time, id) from (
    select * from noted union all select * from unnoted order by time, id limit %(limit)s
) page

-- name: claimed
select json_agg(replace(t.key::text, '-', '')) from unnest(%(keys)s::uuid[]) w (key),
    lateral (select key from transactions where key = w.key offset 0) t

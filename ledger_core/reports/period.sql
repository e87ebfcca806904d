-- The period report. Lines are read by their hashed bodies, and the trial balance by the columns
-- that triggers total, so the two agreeing says something.

-- name: negative_wallets
-- Only chargebacks and transfers' reversals overdraw, so only wallets that have had one are wound
-- back to the cutoff. No index leads with the kind, so finding them reads every one of the tenant's
-- transactions that has an origin: its refunds, captures and releases too, and none of its sales.
select json_build_array(count(*), coalesce(sum(amount), 0)) from (
    select b.available - (
        select coalesce(sum(amount_micros), 0) from tallies
        where (owner_id, currency, tenant_id) = (b.owner_id, b.currency, b.tenant_id)
          and time >= moment(%(cutoff)s)) as amount
    from (
        select distinct e.owner_id from transactions t,
            lateral (select * from entries where transaction_id = t.id offset 0) e
        where t.kind in ('chargeback', 'transfer_reversal') and t.time < moment(%(cutoff)s)
          and e.kind = 'wallet' and e.currency = %(currency)s
          and t.origin_id between (select shard_start(first_shard(%(tenant)s)))
            and (select shard_end(last_shard(%(tenant)s)))
    ) charged_back, lateral (
        select * from balances
        where (owner_id, currency, tenant_id) = (charged_back.owner_id, %(currency)s, %(tenant)s)
        offset 0
    ) b
    offset 0
) wallets where amount < 0

-- name: unsettled
-- What sessions had recorded by the cutoff for wallets, sellers and the platform, less what their
-- nets had posted by then.
with spanning as materialized (
    select id from sessions
    where id between (select shard_start(first_shard(%(tenant)s)))
        and (select shard_end(last_shard(%(tenant)s)))
      and open_time < moment(%(cutoff)s) and coalesce(settle_time >= moment(%(cutoff)s), true)
),
recorded as (
    select coalesce(sum(f.amount_micros), 0) as wallets,
        coalesce(sum((select sum(amount_micros) from line_parts(f.parts))), 0) as sellers
    from spanning s, lateral (
        select body from line_documents
        where session_id = s.id and time < moment(%(cutoff)s) offset 0
    ) l, line_fields(l.body) f
    where f.currency = %(currency)s
),
posted as (
    select coalesce(sum(amount_micros) filter (where e.kind = 'wallet'), 0) as wallets,
        coalesce(sum(amount_micros) filter (where e.kind in ('earned', 'receivable')), 0) as sellers,
        coalesce(sum(amount_micros) filter (where e.kind = 'revenue'), 0) as revenue
    from spanning s, lateral (
        select id from transactions where session_id = s.id and time < moment(%(cutoff)s) offset 0
    ) t, lateral (
        select * from entries where transaction_id = t.id and currency = %(currency)s offset 0
    ) e
)
select json_build_array(
    r.wallets - p.wallets, r.sellers - p.sellers, -r.wallets - r.sellers - p.revenue)
from recorded r, posted p

-- name: open_flows
-- Every sum of the period, in the form of the class Row and the order of `sections`.
declare flows no scroll cursor for
with minutes as materialized (
    -- Ids grow with time within a shard, so these bound the rows that have to be read.
    select t.* from shards s, lateral (
        select * from totals
        where (shard_id, currency) = (s.id, %(currency)s) and kind in ('lines', 'paid_out')
          and minute > moment(%(start)s) - interval '1 minute' and minute < moment(%(end)s)
        offset 0
    ) t
    where s.tenant_id = %(tenant)s
),
-- A shop has few prices, so there is far less to take apart once like lines are counted together.
alike as materialized (
    select f.kind, f.sku, coalesce(f.detail ->> 'source', '') as source, f.parts,
        f.amount_micros::numeric as amount,
        coalesce(f.detail ->> 'paid_micros', '0')::numeric as captured, count(*) as count,
        f.detail -> 'lots' as lots, f.detail -> 'repaid' as repaid
    from minutes m, lateral (
        select body from lines_between(m.first_id, m.last_id)
        where time >= moment(%(start)s) and time < moment(%(end)s) offset 0
    ) l, line_fields(l.body) f
    where m.kind = 'lines' and f.currency = %(currency)s group by 1, 2, 3, 4, 5, 6, 8, 9
),
-- `paid` is how much of each line's money is paid money. A hold's counts when it is captured.
priced as not materialized (
    select *, case when lots is null then 0 else (
        select abs(coalesce(sum(amount_micros + held_micros), 0)) from lot_moves(lots) where is_paid
    ) end as paid
    from alike
),
paid_moves as (
    select l.price_currency, l.source, count::numeric * m.amount as amount,
        count::numeric * m.value_micros as value,
        case
            when m.repays then 'paid_repaid'
            when kind = 'top_up' then 'paid_sold'
            when kind in ('sale', 'capture') then 'paid_spent_by_sku'
            when kind = 'refund' then 'paid_returned_by_sku'
            when kind = 'chargeback' then 'paid_charged_back'
            when kind = 'chargeback_reversal' then 'paid_chargebacks_reversed'
            else 'paid_transferred'
        end as section,
        case when m.repays then '' else sku end as item
    from alike, lateral (
        select *, amount_micros + held_micros as amount, false as repays from lot_moves(lots)
        union all
        select *, amount_micros + held_micros, true from lot_moves(repaid)
    ) m (line_id, amount_micros, is_paid, value_micros, held_micros, amount, repays), lateral (
        select price_currency, source from fleetledger.lots
        where line_id = m.line_id and is_paid offset 0
    ) l
    where lots is not null and m.is_paid and m.amount <> 0
),
orders as materialized (
    select kind = 'refund' as refund, sku, parts, count, paid,
        case kind when 'capture' then captured else abs(amount) end as gross,
        (select coalesce(sum(amount_micros), 0) from line_parts(parts)) as shares
    from priced where kind in ('sale', 'capture', 'refund')
),
-- Each seller's slice of the gross is a difference of running totals, so the slices add up exactly.
sellers as materialized (
    select refund, count, p.seller_id, p.share, div(p.share * (gross - paid), gross) as free_share,
        div(gross * p.running, 10000) - div(gross * (p.running - p.points), 10000) as gross
    from orders, lateral (
        select seller_id, basis_points as points, amount_micros::numeric as share,
            sum(basis_points) over (order by place) as running
        from line_parts(parts)
    ) p
),
-- `amount` is that of each one counted, or the whole where there is no count.
flows (section, item, count, amount) as (
    select kind || 's', source, count, abs(amount) from alike
    where kind in ('top_up', 'chargeback', 'chargeback_reversal')
    union all
    select case when refund then 'refunds_by_sku' else 'sales_by_sku' end, sku, count, gross
    from orders
    union all
    select 'sales_by_seller', seller_id, count, gross from sellers where not refund
    union all
    select 'sales_by_seller', '', count, gross from orders where parts = '[]' and not refund
    union all
    select case when refund then 'refunds_by_seller' else 'shares_by_seller' end, seller_id, count,
        share
    from sellers
    union all
    select 'expiries', source, count, -amount from alike where kind = 'expiry'
    union all
    select 'free_granted', source, count, amount - paid from priced
    where kind = 'top_up' and amount > paid
    union all
    select case when refund then 'free_returned_by_sku' else 'free_spent_by_sku' end, sku, count,
        gross - paid
    from orders where gross > paid
    union all
    select case when refund then 'free_refunds_by_seller' else 'free_shares_by_seller' end,
        seller_id, count, free_share
    from sellers where free_share > 0
    union all
    select 'revenue',
        case when refund then 'refunds' when parts = '[]' then 'own_sales' else 'fees' end, count,
        case when refund then shares - gross else gross - shares end
    from orders
    union all
    select 'revenue', 'rakes', null, -amount * count from alike where kind = 'transfer'
    union all
    select 'transfers', case when amount < 0 then 'sent' else 'received' end, count, abs(amount)
    from alike where kind = 'transfer'
    union all
    select 'revenue', 'rakes_returned', null, -amount * count
    from alike where kind = 'transfer_reversal'
    union all
    select 'transfers', case when amount < 0 then 'taken_back' else 'given_back' end, count,
        abs(amount)
    from alike where kind = 'transfer_reversal'
    union all
    select 'holds', case kind when 'hold' then 'placed' else 'returned' end, count, abs(amount)
    from alike where kind in ('hold', 'release', 'capture') and amount <> 0
    union all
    select 'holds', 'captured', count, captured from alike where kind = 'capture'
    union all
    select 'payouts', 'to_wallets', count, amount from alike where kind = 'payout'
    union all
    -- Money that leaves the economy touches no wallet, so it has no line.
    select 'payouts', case t.kind when 'payout' then 'external' else 'reversed' end, 1,
        abs(e.amount_micros)
    from minutes m, lateral (
        select id, kind from transactions
        where id between m.first_id and m.last_id and kind in ('payout', 'payout_reversal')
          and line_count = 0 and time >= moment(%(start)s) and time < moment(%(end)s)
        offset 0
    ) t, lateral (
        select amount_micros from entries
        where transaction_id = t.id and kind = 'earned' and currency = %(currency)s offset 0
    ) e
    where m.kind = 'paid_out'
)
select json_build_array(section, item, count, amount, null, price_currency, source, value) from (
    select section, item, sum(count) as count, sum(amount * coalesce(count, 1)) as amount,
        '' collate "C" as price_currency, '' collate "C" as source, null::numeric as value
    from flows group by section, item
    union all
    select section, item, null, sum(amount), price_currency, source, sum(value)
    from paid_moves group by section, item, price_currency, source
) sums
order by array_position(%(sections)s::text[], section), price_currency, source, item collate "C"

-- name: more_flows
fetch 1000 from flows

-- name: close_flows
close flows

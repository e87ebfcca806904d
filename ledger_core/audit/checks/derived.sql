-- The tables that triggers keep for the sake of fast reads say what history says.
--
-- COALESCE keeps the planner from reducing a FULL JOIN to one that it could run as a nested loop.

-- name: latest_totals
select tenant_id, format('total of %s in %s on shard %s', kind, currency, number_of_shard(shard_id)),
    'does not have just its latest minute in latest_totals'
from (select *, false from past_totals union all select *, true from latest_totals)
    t (shard_id, currency, kind, minute, tenant_id, first_id, last_id, amount_micros, is_latest)
group by tenant_id, shard_id, currency, kind
having count(*) filter (where is_latest) > 1
    or max(minute) filter (where is_latest) <= max(minute) filter (where not is_latest)
limit %(most)s::integer

-- name: parked_totals
with since as materialized (select tenant_id, version_1_end(tenant_id) from tenants)
select tenant_id, format('parked total of %L in %s', seller_id, currency), 'differs from the shares'
from (
    select tenant_id, seller_id, currency, shard_id, -amount_micros from parked_totals
    union all
    select tenant_id, seller_id, currency, null, micros
    from (select * from accruals where drain_id is null) pending full join since using (tenant_id),
        unnest(amounts) micros
    where coalesce(time > version_1_end, false)
) sides (tenant_id, seller_id, currency, shard_id, amount)
group by tenant_id, seller_id, currency
having sum(amount) <> 0 or count(shard_id) <> count(distinct shard_id)
limit %(most)s::integer

-- name: maturities
-- Whatever matures after a seller's first row is either a step of the running total, or late. What
-- is late at one instant is also in one slot of each longer length.
with steps as materialized (
    select *, running_micros - lag(running_micros) over seller as amount,
        first_value(mature_time) over seller as summed_after
    from maturities window seller as (partition by tenant_id, owner_id, currency order by mature_time)
),
late as (
    select tenant_id, owner_id, currency, mature_time, sum(amount) as amount from (
        select tenant_id, owner_id, currency, mature_time, amount_micros as amount
        from entries
        where transaction_id > %(after)s::bigint and transaction_id <= %(last)s::bigint
          and mature_time is not null
        union all
        select tenant_id, owner_id, currency, mature_time, -amount from steps
    ) sides
    group by tenant_id, owner_id, currency, mature_time having sum(amount) <> 0
)
select distinct tenant_id, format('waiting earnings of %L in %s', owner_id, currency),
    'differ from their entries'
from (
    select tenant_id, owner_id, currency, slot_bits, slot, -amount_micros from late_maturities
    union all
    select tenant_id, owner_id, currency, bits,
        case when isfinite(mature_time) then micros(mature_time) >> bits end, amount
    from late full join (
        select distinct tenant_id, owner_id, currency, summed_after from steps
    ) sellers using (tenant_id, owner_id, currency), slot_lengths()
    where coalesce(mature_time > summed_after, false)
) sides (tenant_id, owner_id, currency, bits, slot, amount)
group by tenant_id, owner_id, currency, bits, slot
-- A slot that began before the cut has lost entries, and is never read again.
having case when sum(amount) <> 0 then coalesce(
    slot::numeric * 2::numeric ^ bits >= (
        select micros(max(end_time)) from archive_cuts c where c.tenant_id = sides.tenant_id), true) end
limit %(most)s::integer

-- name: payable_sellers
-- A seller may be listed too soon, which only costs time. None may have a step to pay out earlier.
select tenant_id, format('balance of %L in %s', owner_id, currency), 'would be missed by ListPayable'
from (
    select tenant_id, owner_id, currency, earned - debt as amount, true as is_balance
    from balances where not has_earned and earned > 0
    union all
    select tenant_id, owner_id, currency, -amount_micros, false
    from (
        select * from entries
        where transaction_id > %(after)s::bigint and transaction_id <= %(last)s::bigint
          and mature_time is not null
    ) e full join waiting_sellers w using (tenant_id, owner_id, currency)
    where coalesce(e.mature_time >= w.mature_time, false)
) sides
group by tenant_id, owner_id, currency
having bool_or(is_balance) and sum(amount) >= (
    select step_micros from currencies c where (c.tenant_id, c.code) = (sides.tenant_id, currency))
  -- One who is listed from before the cut has lost entries, and is listed in any case.
  and not exists (
    select from waiting_sellers w
    where (w.currency, w.tenant_id, w.owner_id) = (sides.currency, sides.tenant_id, sides.owner_id)
      and w.mature_time < archived_before(w.tenant_id))
limit %(most)s::integer

-- name: scope_segments
with since as materialized (select tenant_id, version_1_end(tenant_id) from tenants)
select distinct tenant_id, 'line ' || first_line_id, 'its row in scope_segments is missing or wrong'
from (
    select token_id, time, first_line_id, tenant_id, has_orders, scope, -1 as side from scope_segments
    union all
    select token_id, time, first_line_id, tenant_id, has_orders(bodies), scope, 1
    from (
        select * from segments
        where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint and scope <> ''
    ) scoped full join since using (tenant_id)
    where coalesce(time > version_1_end, false)
) sides
group by token_id, time, first_line_id, tenant_id, has_orders, scope
having case when sum(side) <> 0 then time >= archived_before(tenant_id) end
limit %(most)s::integer

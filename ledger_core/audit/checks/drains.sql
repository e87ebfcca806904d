-- Drains and the accruals that name them agree.

-- name: drains
with drains as (
    select id, tenant_id, memo from unarchived_transactions
    where id > %(after)s::bigint and id <= %(last)s::bigint and kind = 'drain'
),
drained as (
    select * from shares
    where block between block_of(%(after)s) and block_of(%(last)s) and transaction_id > %(after)s
      and drain_id is not null and parked_micros > 0 and not exists (
        select from archive_heads
        where shard_id = shard_of(drain_id) and drain_id <= last_transaction_id)
)
select tenant_id, 'accrual of transaction ' || sale_id,
    format('its drain_id and the memo of transaction %s disagree', drain_id)
from (
    select tenant_id, drain_id, transaction_id::text, 1 from drained
    union all
    select tenant_id, id, unnest(drained_sales(memo)), -1 from drains
) sides (tenant_id, drain_id, sale_id, side)
group by tenant_id, drain_id, sale_id having sum(side) <> 0
union all
select tenant_id, 'transaction ' || drain_id,
    format('credits %L with other than the accruals that name it as their drain', seller_id)
from (
    select tenant_id, drain_id, seller_id, currency, parked_micros::numeric from drained
    union all
    select d.tenant_id, d.id, e.owner_id, e.currency, -e.amount_micros::numeric
    from drains d, lateral (select * from entries where transaction_id = d.id offset 0) e
    where e.owner_id is not null
) sides (tenant_id, drain_id, seller_id, currency, amount)
group by tenant_id, drain_id, seller_id, currency having sum(amount) <> 0
limit %(most)s::integer

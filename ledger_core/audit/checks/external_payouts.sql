-- The table by which external payouts are listed has each one that was made since it exists.

-- name: external_payouts
select tenant_id, 'transaction ' || id,
    case when sum(side) > 0 then 'is missing from external_payouts'
    else 'is in external_payouts wrongly' end
from (
    select tenant_id, time, id, 1 from transactions t
    where id > %(after)s::bigint and id <= %(last)s::bigint and kind = 'payout' and line_count = 0
      and id > coalesce(
        (select last_transaction_id from version_1_ends where shard_id = shard_of(t.id)), 0)
    union all
    select tenant_id, time, transaction_id, -1 from external_payouts
) sides (tenant_id, time, id, side)
group by tenant_id, time, id having sum(side) <> 0
limit %(most)s::integer

-- Balances are the sums of their opening figures, entries and lines.

-- name: balances
select tenant_id, format('balance of %L in %s', owner_id, currency), case
    when not bool_or(is_stored) then 'is missing'
    else 'differs from its history in ' || concat_ws(', ',
        case when sum(available) <> 0 then 'available' end,
        case when sum(posted) <> 0 then 'posted' end, case when sum(held) <> 0 then 'held' end,
        case when sum(earned) <> 0 then 'earned' end, case when sum(debt) <> 0 then 'debt' end)
    end
from (
    select tenant_id, owner_id, currency, true, -available, -posted, -held, -earned, -debt
    from balances
    union all
    select tenant_id, owner_id, currency, false, sum(amount_micros), 0, 0, 0, 0
    from unarchived_tallies
    where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint
    group by 1, 2, 3
    union all
    select tenant_id, owner_id, currency, false, 0,
        coalesce(sum(amount_micros) filter (where kind = 'wallet'), 0),
        coalesce(sum(amount_micros) filter (where kind = 'held'), 0),
        coalesce(sum(amount_micros) filter (where kind = 'earned'), 0),
        coalesce(-sum(amount_micros) filter (where kind = 'receivable'), 0)
    from unarchived_entries
    where transaction_id > %(after)s and transaction_id <= %(last)s and owner_id is not null
    group by 1, 2, 3
    union all
    select tenant_id, key ->> 0, key ->> 1, false, (state ->> 'available')::numeric,
        (state ->> 'posted')::numeric, (state ->> 'held')::numeric, (state ->> 'earned')::numeric,
        (state ->> 'debt')::numeric
    from (
        select tenant_id, key::jsonb, state::jsonb from archive_openings where name = 'wallet' offset 0
    ) openings
) figures (tenant_id, owner_id, currency, is_stored, available, posted, held, earned, debt)
group by tenant_id, owner_id, currency
having not bool_or(is_stored)
    or (sum(available), sum(posted), sum(held), sum(earned), sum(debt)) <> (0, 0, 0, 0, 0)
limit %(most)s::integer

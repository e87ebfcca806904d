-- name: after_line
-- The wallet's balance now, less all that came after the line.
with its_tallies as not materialized (
    select * from tallies
    where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)
)
select available
    - (select coalesce(sum(amount_micros), 0) from its_tallies where time > moment(%(time)s))
    - (select coalesce(sum(f.amount_micros), 0) from its_tallies t, lateral (
            select body from lines_between(t.first_line_id, t.last_line_id)
            where session_id is not distinct from t.session_id and id > %(id)s::bigint
              and is_of_wallet(body, %(owner_id)s, %(currency)s)
            offset 0
        ) l, line_fields(l.body) f
        where t.time = moment(%(time)s) and t.last_line_id > %(id)s)
from balances where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)

-- Columns that no hash covers agree with those that one does.

-- name: legs
select tenant_of(id), 'transaction ' || id, case
    when count(e.leg) <> leg_count or leg_count = 1
    then format('has %s entries and a leg count of %s', count(e.leg), leg_count)
    else 'one of its entries has the wrong number or time' end
from transactions t left join (
    select *, row_number() over (partition by transaction_id order by leg) - 1 as place
    from entries where transaction_id > %(after)s::bigint and transaction_id <= %(last)s::bigint
) e on e.transaction_id = t.id
where id > %(after)s and id <= %(last)s
group by id, leg_count
having count(e.leg) <> leg_count or leg_count = 1 or bool_or(
    e.leg <> place
    or e.time is distinct from case when e.kind in ('earned', 'receivable') then t.time end)
limit %(most)s::integer

-- name: posted_lines
-- A line outside a session has the id and the time of the one transaction that covers it.
select tenant_id, 'line ' || line_id, case when sum(side) > 0
    then 'no transaction or session covers it'
    else format('is missing, or lacks the id and time of its transaction %s', transaction_id) end
from (
    select tenant_id, id, transaction_id, time, 1 from line_documents
    where segment_id > %(after)s::bigint and segment_id <= %(last)s::bigint and session_id is null
    union all
    select tenant_id, first_line_id + generate_series(0, line_count - 1), id, time, -1
    from transactions where id > %(after)s and id <= %(last)s
) sides (tenant_id, line_id, transaction_id, time, side)
group by tenant_id, line_id, transaction_id, time having sum(side) <> 0
limit %(most)s::integer

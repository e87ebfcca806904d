-- name: now
select micros(clock_timestamp())

-- name: is_archived
select is_archived_transaction(%(id)s::bigint) and count_of(%(id)s) > 0

-- name: close
-- No row for a time that is still to come.
select 1, wait_out_writers(%(tenant)s) where moment(%(time)s) <= clock_timestamp()

-- name: totals
-- The running totals up to the cutoff's minute, less what came later in that minute.
select json_agg(json_build_array(k.kind, (
    select coalesce(sum(t.amount_micros - case
        when t.minute + interval '1 minute' <= cutoff then 0
        when k.kind = 'lines' then (
            select coalesce(sum(amount_micros), 0) from tallies l
            where l.first_line_id between t.first_id and t.last_id and l.currency = t.currency
              and l.time >= cutoff)
        else (
            select coalesce(sum(amount_micros), 0) from entries e
            where e.transaction_id <= t.last_id and e.currency = t.currency
              and e.kind::text = k.kind and e.transaction_id >= (
                select min(id) from transactions
                where id between t.first_id and t.last_id and time >= cutoff))
        end), 0)
    from totals_before(%(tenant)s, %(currency)s, k.kind, cutoff) t)))
from unnest(%(kinds)s::text[]) k (kind), coalesce(moment(%(end_time)s), 'infinity') cutoff

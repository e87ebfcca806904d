-- Stored rows together with all that their hashes cover.

-- name: transactions
select postings(%(ids)s::bigint[])

-- name: follow_up_counts
select json_agg(json_build_array(id, (select count(*) from transactions where origin_id = w.id)))
from unnest(%(ids)s::bigint[]) w (id)

-- name: segment_around
-- The segment that holds a recorded line, with its lines, its session and the hash before it.
select json_agg(json_build_array(s.document, g.document, g.bodies, coalesce((
    select encode(hash, 'hex') from segments
    where session_id = s.id and time <= g.time and first_number + item_count = g.first_number
    order by time desc limit 1), repeat('0', 64))))
from (
    select * from segment_documents
    where first_line_id between %(line_id)s::bigint - 255 and %(line_id)s
    order by first_line_id desc limit 1
) g, lateral (select * from session_documents where id = g.session_id offset 0) s

-- name: journal
-- As far as it went when the session's row was read.
select document, bodies from segment_documents
where session_id = %(session_id)s::bigint and first_number <= %(count)s::bigint
order by first_number

-- name: misdrained_sales
-- Those with an accrual that is pending though a drain credited it, or names a drain that did not.
select json_agg(a.transaction_id) from accruals a
where a.transaction_id = any (%(ids)s::bigint[]) and case
    when a.drain_id is not null then not exists (
        select from transactions t, lateral (select * from entries where transaction_id = t.id offset 0) e
        where t.id = a.drain_id and t.kind = 'drain' and e.owner_id = a.seller_id
          and a.transaction_id::text = any (drained_sales(t.memo)))
    else coalesce(a.refunded_micros, 0) < a.amount_micros and exists (
        select from entries e, lateral (select * from transactions where id = e.transaction_id offset 0) t
        where (e.owner_id, e.currency, e.tenant_id) = (a.seller_id, a.currency, a.tenant_id)
          and e.time >= (select time from transactions where id = a.transaction_id)
          and t.kind = 'drain' and a.transaction_id::text = any (drained_sales(t.memo)))
    end

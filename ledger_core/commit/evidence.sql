-- Stored rows together with all that their hashes cover.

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
-- Those with a share that is pending though a drain credited it, or names a drain that did not.
select json_agg(w.id)
from unnest(%(ids)s::bigint[], %(seller_ids)s::text[]) w (id, seller_id),
    lateral (select * from share_of(w.id, w.seller_id) offset 0) s
where s.parked_micros > 0 and case
    when s.drain_id is not null then not exists (
        select from transactions t, lateral (select * from entries where transaction_id = t.id offset 0) e
        where t.id = s.drain_id and t.kind = 'drain' and e.owner_id = w.seller_id
          and w.id::text = any (drained_sales(t.memo)))
    else exists (
        select from entries e, lateral (select * from transactions where id = e.transaction_id offset 0) t
        where (e.owner_id, e.currency, e.tenant_id) = (w.seller_id, s.currency, %(tenant)s)
          and e.time >= (select time from transactions where id = w.id)
          and t.kind = 'drain' and w.id::text = any (drained_sales(t.memo)))
    end

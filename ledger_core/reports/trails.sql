-- name: later_lines
select json_agg(line_document(line_id) order by step) from (
    select * from follow_ups where origin_id = %(id)s::bigint and step > %(after)s::integer
    order by step limit %(limit)s::integer
) page

-- name: parked
-- For each seller, what is left of the share and the drain that credited it.
select json_object_agg(w.seller_id, json_build_array(s.parked_micros, s.drain_id))
from unnest(%(seller_ids)s::text[]) w (seller_id),
    lateral (select * from share_of(%(id)s::bigint, w.seller_id) offset 0) s

-- name: netted
select json_object_agg(e.owner_id, t.id)
from transactions t, lateral (select * from entries where transaction_id = t.id offset 0) e
where t.session_id = %(id)s::bigint and e.kind in ('earned', 'receivable')
  and e.currency = %(currency)s and e.owner_id in (select unnest(%(seller_ids)s::text[]))

-- name: sessions
select json_agg(json_build_array(
    document, array(select id from transactions where session_id = page.id order by time, id)
) order by epoch desc)
from (
    select * from session_documents
    where (scope, tenant_id) = (%(scope)s, %(tenant)s) and epoch < %(before)s::bigint
      and coalesce(settle_time >= (select archived_before(%(tenant)s)), true)
    order by epoch desc limit %(limit)s::integer
) page

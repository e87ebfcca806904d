-- name: by_key
select json_agg(line_document(line_id)) from claims where key = %(key)s::uuid

-- name: is_archived
select is_archived_line(line_id) from claims where key = %(key)s::uuid

-- name: is_allowed
select exists (
    select from allowances
    where (scope, owner_id, currency, tenant_id)
        = (%(scope)s, %(owner_id)s, %(currency)s, %(tenant)s) and expire_time > now())

-- name: follow_ups
-- For each order, the transaction of every follow-up, and the first and the latest one's lines.
-- Most orders have none, which one look at the index shows.
select json_agg(case when exists (select from follow_ups where origin_id = w.id offset 0)
    then json_build_array(
        array(
            select l.transaction_id from follow_ups f,
                lateral (select * from lines_between(f.line_id, f.line_id) offset 0) l
            where f.origin_id = w.id order by f.step),
        follow_up_documents(w.id))
    else '[[], []]' end order by w.place)
from unnest(%(ids)s::bigint[]) with ordinality w (id, place)

-- name: nets
-- The net postings that moved these buyers' money, as (session, buyer, currency, transaction).
select json_agg(json_build_array(t.session_id, e.owner_id, e.currency, t.id))
from transactions t, lateral (select * from entries where transaction_id = t.id offset 0) e
where t.session_id = any (%(session_ids)s::bigint[]) and e.kind = 'wallet'
  and e.owner_id in (select unnest(%(buyer_ids)s::text[]))

-- name: subscription
select json_agg(document) from subscription_documents where key = %(key)s::uuid

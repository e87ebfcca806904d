-- Lists of lines. A page is the lines before a (time, id), newest first.
--
-- The indexes order lines by time alone. Asking them for that order WITH TIES reads a page and the
-- rest of one commit, where ordering by (time, id) at once would sort all that the wallet ever did.

-- name: by_id
select json_agg(line_document(id)) from unnest(%(ids)s::bigint[]) w (id)

-- name: statement
-- A tally says between which ids to look. `wallet` is how its lines go on after their kind.
select json_agg(document order by time desc, id desc) from (
    select * from (
        select l.id, t.time, l.document from (
            select * from tallies
            where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)
              and time between moment(%(start)s) and moment(%(time)s)
            order by time desc
        ) t, lateral (
            select id, document from lines_between(t.first_line_id, t.last_line_id)
            where session_id is not distinct from t.session_id and strpos(bodies, %(wallet)s) > 0
              and starts_with(substr(body, strpos(body, ',')), %(wallet)s)
              and (t.time < moment(%(time)s) or id < %(id)s::bigint)
            offset 0
        ) l
        order by t.time desc fetch first (%(limit)s::integer) rows with ties
    ) latest
    order by time desc, id desc limit %(limit)s
) page

-- name: of_scope
-- Those of one token or, for token 0, those that began an order.
with wanted as not materialized (
    select * from line_documents
    where time <= moment(%(time)s) and (time < moment(%(time)s) or id < %(id)s::bigint)
      and (%(token_id)s::bigint = 0 or token_id = %(token_id)s)
      and (%(token_id)s <> 0 or starts_with(body, '["sale"') or starts_with(body, '["hold"'))
)
select json_agg(document order by time desc, id desc) from (
    (select id, time, document from wanted
     where (scope, tenant_id) = (%(scope)s, %(tenant)s) and session_id is null and scope <> ''
     order by time desc fetch first (%(limit)s::integer) rows with ties)
    union all
    (select m.* from (
        select id, epoch from sessions
        where (scope, tenant_id) = (%(scope)s, %(tenant)s) and open_time <= moment(%(time)s)
        order by epoch desc
     ) s, lateral (
        select id, time, document from wanted where session_id = s.id
        order by time desc fetch first (%(limit)s) rows with ties
     ) m
     order by s.epoch desc fetch first (%(limit)s) rows with ties)
    order by time desc, id desc limit %(limit)s
) page

-- Lists of lines. A page is the lines before a (time, id), newest first.
--
-- The indexes order lines by time alone. Asking them for that order WITH TIES reads a page and the
-- rest of one commit, where ordering by (time, id) at once would sort all that the wallet ever did.

-- name: by_id
select json_agg(line_document(id)) from unnest(%(ids)s::bigint[]) w (id)

-- name: statement
-- A tally says between which ids to look. It may span a whole batch, of which only the end is read.
select json_agg(document order by time desc, id desc) from (
    select * from (
        select l.id, t.time, l.document from (
            select * from tallies
            where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)
              and time <= moment(%(time)s) and time >= (select greatest(moment(%(start)s),
                  case when %(stops_at_cut)s then archived_before(%(tenant)s) end))
            order by time desc
        ) t, lateral (
            select id, document from lines_between(t.first_line_id, t.last_line_id)
            where session_id is not distinct from t.session_id and may_name(bodies, %(owner_id)s)
              and is_of_wallet(body, %(owner_id)s, %(currency)s)
              and (t.time < moment(%(time)s) or id < %(id)s::bigint)
            order by segment_id desc fetch first (%(limit)s::integer) rows with ties
        ) l
        order by t.time desc fetch first (%(limit)s::integer) rows with ties
    ) latest
    order by time desc, id desc limit %(limit)s
) page

-- name: of_scope
-- Those of one token or, for token 0, those that began an order. `scope_segments` leads straight to
-- them. What schema version 1 wrote is older, and is searched only if the page still has room.
with wanted as not materialized (
    select * from line_documents
    where time <= moment(%(time)s) and (time < moment(%(time)s) or id < %(id)s::bigint)
      and case %(token_id)s::bigint when 0 then begins_order(body) else token_id = %(token_id)s end
),
old as materialized (select version_1_end(%(tenant)s) as end_time),
earlier as not materialized (
    select * from scope_segments
    where (time, first_line_id) < ((select moment(%(time)s)), %(id)s)
      and time > (select end_time from old)
),
listed as materialized (
    select l.* from (
        -- Each has a line to give, except perhaps the one that the last page ended in.
        (select time, first_line_id from earlier
         where %(token_id)s = 0 and has_orders and (scope, tenant_id) = (%(scope)s, %(tenant)s)
         order by time desc, first_line_id desc limit %(limit)s::integer + 1)
        union all
        (select time, first_line_id from earlier where %(token_id)s <> 0 and token_id = %(token_id)s
         order by time desc, first_line_id desc limit %(limit)s + 1)
        order by time desc, first_line_id desc
    ) s, lateral (
        select id, time, document from wanted where segment_id = s.first_line_id offset 0
    ) l
    order by s.time desc, s.first_line_id desc fetch first (%(limit)s) rows with ties
),
unlisted as (
    (select id, time, document from wanted
     where (scope, tenant_id) = (%(scope)s, %(tenant)s) and session_id is null and scope <> ''
       and time <= (select end_time from old)
     order by time desc fetch first (%(limit)s) rows with ties)
    union all
    (select m.* from (
        select id, epoch from sessions
        where (scope, tenant_id) = (%(scope)s, %(tenant)s)
          and open_time <= least(moment(%(time)s), (select end_time from old))
          and (select open_time from sessions where (scope, tenant_id) = (%(scope)s, %(tenant)s)
               order by epoch limit 1) <= (select end_time from old)
        order by epoch desc
     ) s, lateral (
        select id, time, document from wanted
        where session_id = s.id and time <= (select end_time from old)
        order by time desc fetch first (%(limit)s) rows with ties
     ) m
     order by s.epoch desc fetch first (%(limit)s) rows with ties)
)
select json_agg(document order by time desc, id desc) from (
    select * from listed
    union all
    select * from unlisted where (select count(*) from listed) < %(limit)s
    order by time desc, id desc limit %(limit)s
) page

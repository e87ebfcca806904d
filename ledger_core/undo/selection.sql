-- name: scope
-- The scope to search, which is empty for a backend's token and null if there is no such token or
-- scope, and the time.
select json_build_array(
    case when %(scope)s = '' then (select scope from tokens where id = %(token_id)s::bigint)
    when exists (select from scopes where (scope, tenant_id) = (%(scope)s, %(tenant)s))
        or exists (select from tokens where (scope, tenant_id) = (%(scope)s, %(tenant)s))
        or exists (
            select from segments where (scope, tenant_id) = (%(scope)s, %(tenant)s)
              and session_id is null and scope <> '')
    then %(scope)s end,
    micros(clock_timestamp()))

-- name: page
-- The segments before a (time, id), newest first. Token 0 stands for all of the scope's. See
-- reports/lines.sql for WITH TIES.
with wanted as not materialized (
    select * from segments
    where time between moment(%(start)s) and moment(%(time)s)
      and (time < moment(%(time)s) or first_line_id < %(id)s::bigint)
      and %(token_id)s::bigint in (0, token_id)
),
found as (
    (select time, first_line_id from wanted
     where (scope, tenant_id) = (%(scope)s, %(tenant)s) and session_id is null and scope <> ''
     order by time desc fetch first (%(limit)s::integer) rows with ties)
    union all
    (select m.* from (
        select id, epoch from sessions
        where (scope, tenant_id) = (%(scope)s, %(tenant)s) and open_time <= moment(%(time)s)
          and coalesce(settle_time >= moment(%(start)s), true)
        order by epoch desc
     ) s, lateral (
        select time, first_line_id from wanted where session_id = s.id
        order by time desc fetch first (%(limit)s) rows with ties
     ) m
     order by s.epoch desc fetch first (%(limit)s) rows with ties)
    union all
    -- No index leads to a backend's lines, so each shard's are searched between the period's ids.
    select m.* from (
        select min(t.first_id) as first_id, max(t.last_id) as last_id
        from shards s join currencies c using (tenant_id), lateral (
            select first_id, last_id from totals
            where (shard_id, currency, kind) = (s.id, c.code, 'lines')
              and minute between (select moment(%(start)s) - interval '1 minute') and moment(%(time)s)
            offset 0
        ) t
        where %(scope)s = '' and s.tenant_id = %(tenant)s group by s.id offset 0
    ) ids, lateral (
        select time, first_line_id from wanted
        where first_line_id between ids.first_id and ids.last_id
        order by first_line_id desc limit %(limit)s
    ) m
),
weighed as (
    select time, first_line_id, sum((
        select count_lines(bodies) + octet_length(bodies) / 8192 from segments
        where first_line_id = f.first_line_id
    )) over (order by time desc, first_line_id desc
        rows between unbounded preceding and 1 preceding) as before
    from (select * from found order by time desc, first_line_id desc limit %(limit)s) f
)
select g.document, g.bodies from weighed w,
    lateral (select * from segment_documents where first_line_id = w.first_line_id offset 0) g
where coalesce(before, 0) < %(limit)s
order by w.time desc, w.first_line_id desc

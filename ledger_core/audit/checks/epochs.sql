-- A scope's sessions follow one another, and only the last is open.

-- name: epochs
select tenant_id, 'session ' || id, 'is out of turn among the sessions of its scope'
from (
    select *, lag(epoch, 1, 0::bigint) over turns as previous, lead(id) over turns as next_id
    from sessions where id > %(after)s::bigint and id <= %(last)s::bigint
    window turns as (partition by tenant_id, scope order by epoch)
) s
where case when epoch::numeric - previous <> 1 then not is_archived_session(id) end
   or (state = 'open' and next_id is not null)
limit %(most)s::integer

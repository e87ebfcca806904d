-- name: by_id
select json_agg(document) from session_documents where id = any (%(ids)s::bigint[])

-- name: unsettled_of_scope
select json_agg(document order by epoch) from session_documents
where scope = %(scope)s and tenant_id = %(tenant)s and settle_time is null and scope <> ''

-- name: is_archived
-- A scope's last session keeps its row, but not its journal or its nets.
select is_archived_session(%(id)s::bigint)
    and not exists (select from segments where session_id = %(id)s)

-- name: nets
select json_agg(id order by time, id) from transactions where session_id = %(id)s::bigint

-- name: due
-- Sessions that are old, full or half settled. A scope's go to one replica, since they share a lock.
select id, open_time as due_time, scope as bucket_key,
    1 + greatest(byte_count, 0) / %(bytes_per_weight)s::integer as weight
from sessions
where tenant_id = t.tenant_id and settle_time is null and (
    state = 'sealed' or open_time <= (select now() - duration_setting(t.settings, 'session_max_age')))

-- name: by_id
select json_agg(document) from session_documents where id = %(id)s::bigint

-- name: unsettled_of_scope
select json_agg(document order by epoch) from session_documents
where scope = %(scope)s and tenant_id = %(tenant)s and settle_time is null and scope <> ''

-- name: nets
select json_agg(id order by time, id) from transactions where session_id = %(id)s::bigint

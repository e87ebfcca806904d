-- name: due
select line_id as id, expire_time as due_time, 1 as weight, line_id::text as bucket_key from holds
where tenant_id = t.tenant_id and expire_time <= now()

-- name: orders
select json_agg(json_build_array(line_id, line_body(line_id), 0))
from holds where line_id = any (%(ids)s::bigint[])

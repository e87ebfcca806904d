-- name: due
select line_id as id, due_time, 1 as weight, line_id::text as bucket_key
from subscriptions where tenant_id = t.tenant_id and state = 'active' and due_time <= now()

-- name: orders
-- No index leads with the line, so each is found by the place that it had in the queue.
select json_agg(json_build_array(s.line_id, line_body(s.line_id), s.renewal_count))
from (
    select unnest(%(tenant_ids)s::integer[]), unnest(%(due_times)s::text[])::timestamptz,
        unnest(%(ids)s::bigint[])
    offset 0
) w (tenant_id, due_time, line_id), lateral (
    select * from subscriptions
    where (tenant_id, due_time, line_id) = (w.tenant_id, w.due_time, w.line_id)
      and state = 'active'
    offset 0
) s

-- name: origins
-- Each order's first line and the line that first followed it.
select json_agg(json_build_array(line_document(w.id), line_document(f.line_id)))
from unnest(%(ids)s::bigint[]) w (id), lateral (
    select line_id from follow_ups where origin_id = w.id and step = 1 offset 0
) f

-- name: are_archived
select bool_and(is_archived_line(id)) from unnest(%(ids)s::bigint[]) w (id)

-- name: shard_ends
select json_agg(last_line_id order by id) from shards
where id between %(tenant)s::integer << 8 and (%(tenant)s << 8) + 255

-- name: ranges
select json_agg(l.document order by l.time, l.id)
from unnest(%(after)s::bigint[], %(last)s::bigint[]) r (after, last),
    lateral (select * from lines_between(r.after + 1, r.last) offset 0) l

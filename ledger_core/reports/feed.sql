-- name: shards
-- Each shard as the class _Shard, with the line that the cursor read last in it.
select json_agg(json_build_array(
    shard_start(s.id), s.last_line_id,
    coalesce((select last_line_id from version_1_ends where shard_id = s.id), shard_start(s.id)),
    (select case when id = h.last_line_id then h.last_line else line_document(id) end
     from unnest(%(marks)s::bigint[]) m (id)
     where shard_of(id) = s.id and id <= s.last_line_id limit 1),
    coalesce(h.last_line_id, shard_start(s.id))
) order by s.id)
from shards s left join lateral (select * from archive_heads where shard_id = s.id offset 0) h on true
where s.id between (select first_shard(%(tenant)s)) and (select last_shard(%(tenant)s))

-- name: last_before
-- Each shard's last line before a time. A shard's times never go back, so halving finds it: the
-- lines up to `low` are earlier, and those after `high` are not.
with recursive search (low, high) as (
    select coalesce((select last_line_id from archive_heads where shard_id = id), shard_start(id)),
        last_line_id
    from shards
    where id between (select first_shard(%(tenant)s)) and (select last_shard(%(tenant)s))
    union all
    select case when is_earlier then middle else low end,
        case when is_earlier then high else middle - 1 end
    from search, lateral (select high - (high - low) / 2 offset 0) m (middle), lateral (
        select time < moment(%(time)s) from segments
        where first_line_id <= middle order by first_line_id desc limit 1
    ) s (is_earlier)
    where low < high
)
select json_agg(low) from search where low = high

-- name: ends
select json_agg(last_line_id) from shards
where id between (select first_shard(%(tenant)s)) and (select last_shard(%(tenant)s))

-- name: ranges
select json_agg(l.document order by l.time, l.id)
from unnest(%(first)s::bigint[], %(last)s::bigint[]) r (first, last),
    lateral (select * from lines_between(r.first, r.last) offset 0) l

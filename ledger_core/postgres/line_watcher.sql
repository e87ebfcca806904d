-- name: line_counts
select json_object_agg(w.tenant_id, (
    select coalesce(sum(count_of(last_line_id)), 0) from shards
    where id between w.first_id and w.last_id))
from (
    select tenant_id, first_shard(tenant_id) as first_id, last_shard(tenant_id) as last_id
    from unnest(%(tenant_ids)s::integer[]) t (tenant_id) offset 0
) w

-- name: tenants
select json_agg(json_build_array(tenant_id, count) order by tenant_id)
from (select tenant_id, count(*) from archive_cuts group by tenant_id) cut

-- name: cut
select to_json(document) from archive_cuts
where (tenant_id, number) = (%(id)s::integer, %(number)s::integer)

-- name: transaction_hashes
select json_agg(json_build_array(id, encode(hash, 'hex'))) from transactions
where id > %(after)s::bigint and id <= %(last)s::bigint

-- name: line_hashes
select json_agg(json_build_array(first_line_id, encode(hash, 'hex'))) from segments
where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint and hash is not null

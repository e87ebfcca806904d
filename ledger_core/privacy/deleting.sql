-- Deleting a tenant, as the schema's owner. A superuser ignores row-level security, so each
-- statement names the tenant itself.

-- name: enter
select set_config('search_path', 'fleetledger, pg_temp', true),
    set_config('fleetledger.release', %(release)s, true),
    set_config('fleetledger.tenant', %(named)s, true),
    set_config('fleetledger.removing', 'on', true)

-- name: is_owner
select is_removing()

-- name: id_of
-- Also of one whose deletion has begun.
select tenant_id from tenants where name = %(name)s

-- name: was_deleted
select exists (select from tenant_roll where deleted_name = %(name)s)

-- name: mark
-- The new version sends every commit to read the configuration again, which is then refused.
with marked as (
    update tenant_roll set delete_time = clock_timestamp(), deleted_name = %(name)s
    where id = %(tenant)s::integer and delete_time is null
)
update tenants set version = version + 1 where tenant_id = %(tenant)s

-- name: lock_tokens
select pg_advisory_xact_lock(tokens_lock(%(tenant)s::integer))

-- name: revoke_tokens
update tokens set revoke_time = clock_timestamp()
where tenant_id = %(tenant)s::integer and revoke_time is null

-- name: wait_out_writers
select wait_out_writers(%(tenant)s::integer)

-- name: wait_out_tokens
select pg_sleep(least(%(seconds)s::float, %(seconds)s - extract(epoch from clock_timestamp() - delete_time)))
from tenant_roll where id = %(tenant)s::integer

-- name: tables
-- Each table of tenants' rows: how a row names its tenant, and the tables whose rows refer to it.
select json_agg(json_build_array(
    c.oid::regclass::text, coalesce(a.attname, 'tenant_of(line_id)'), array(
        select conrelid::regclass::text from pg_constraint
        where confrelid = c.oid and conrelid <> c.oid)) order by c.relname)
from pg_class c left join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
where c.relnamespace = 'fleetledger'::regnamespace and c.relkind = 'r'
  and (c.relrowsecurity or a.attname is not null)

-- name: extent
-- The file changes when the table is rewritten, as by VACUUM FULL, which moves its rows.
select json_build_array(pg_relation_filenode(%(table)s::regclass)::bigint,
    pg_relation_size(%(table)s::regclass) / pg_catalog.current_setting('block_size')::integer)

-- name: delete_rows
delete from {table}
where ctid >= %(first)s::tid and ctid < %(end)s::tid and {tenant_of_row} = %(tenant)s::integer

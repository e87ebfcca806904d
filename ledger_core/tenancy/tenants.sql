-- name: next_id
select nextval('tenants_tenant_id_seq')

-- name: create
insert into tenants (tenant_id, name, shard_count, settings)
values (%(tenant)s, %(name)s, %(shard_count)s, %(settings)s::jsonb)
on conflict (name) do nothing

-- name: add_shards
insert into shards (id, tenant_id, last_transaction_id, last_line_id, last_session_id)
select id, %(tenant)s, shard_start(id), shard_start(id), session_start(id)
from unnest(%(ids)s::integer[]) w (id)
where not exists (select from shards s where s.id = w.id)

-- name: id_of
select tenant_id from tenants where name = %(name)s and not is_deleted(tenant_id)

-- name: all_ids
select json_agg(tenant_id) from tenants

-- name: configs
select json_agg(json_build_array(
    tenant_id, name, version, shard_count, settings,
    (select coalesce(json_object_agg(code, json_build_array(
        code, step_micros, fee_basis_points, earnings_wait_micros, paid_first) order by code), '{}')
     from currencies c where c.tenant_id = t.tenant_id)
) order by tenant_id)
from tenants t where tenant_id = any (%(ids)s::integer[]) and not is_deleted(tenant_id)

-- name: bump_version
-- Also locks the row, so that changes to one tenant's configuration take turns.
update tenants set version = version + 1 where tenant_id = %(tenant)s

-- name: put_settings
-- Merged, so that the settings which only a later release knows are kept.
update tenants set settings = settings || %(settings)s::jsonb where tenant_id = %(tenant)s

-- name: put_shard_count
update tenants set shard_count = %(shard_count)s where tenant_id = %(tenant)s

-- name: put_currency
insert into currencies (
    tenant_id, code, step_micros, fee_basis_points, earnings_wait_micros, paid_first)
values (%(tenant)s, %(code)s, %(step_micros)s, %(fee_basis_points)s, %(earnings_wait)s,
    %(paid_first)s)
on conflict (tenant_id, code) do update set
    step_micros = excluded.step_micros,
    fee_basis_points = excluded.fee_basis_points,
    earnings_wait_micros = excluded.earnings_wait_micros,
    paid_first = excluded.paid_first

-- name: is_currency_used
-- Whatever moves money, posted or only recorded, adds to its shard's totals.
select exists (
    select from shards s, lateral (
        select from totals where (shard_id, currency) = (s.id, %(code)s) limit 1) t
    where s.id between first_shard(%(tenant)s::integer) and last_shard(%(tenant)s::integer))

-- name: offer_off_step
select to_json(sku) from offers
where tenant_id = %(tenant)s and terms ->> 'currency' = %(code)s
  and mod((terms -> 'price_micros')::bigint, %(step)s::bigint) <> 0
order by sku limit 1

-- name: lock_shards
select count(pg_advisory_xact_lock(shard_lock(id))) from (
    select id from shards
    where id between first_shard(%(tenant)s::integer) and last_shard(%(tenant)s::integer)
    order by id) s

-- Each gives the time of the latest cut, if the subject has any history before it.

-- name: of_tenant
select micros(end_time) from archive_cuts where tenant_id = %(tenant)s order by number desc limit 1

-- name: of_wallet
select micros(archived_before(tenant_id)) from archive_openings
where (name, tenant_id, key) = ('wallet', %(tenant)s, %(key)s) and state::jsonb -> 'lines' <> '0'

-- name: of_seller
select micros(archived_before(tenant_id)) from archive_openings
where (name, tenant_id, key) = ('wallet', %(tenant)s, %(key)s) and state::jsonb -> 'earnings' <> '0'

-- name: of_items
-- The keys that start with the owner. A hyphen is the character after the comma.
select micros(archived_before(tenant_id)) from archive_openings
where (name, tenant_id) = ('Entitlements', %(tenant)s)
  and key > (select left(%(key)s, -1) || ',') and key < (select left(%(key)s, -1) || '-')
limit 1

-- name: of_scope
-- A scope keeps the row of its last session before the cut.
select micros(end_time) from (
    select end_time from archive_cuts where tenant_id = %(tenant)s order by number desc limit 1
) cut
where exists (select from archive_openings where (name, tenant_id, key) = ('scope', %(tenant)s, %(key)s))
    or end_time > (
        select open_time from sessions where (scope, tenant_id) = (%(name)s, %(tenant)s)
        order by epoch limit 1)

-- name: of_token
select micros(archived_before(tenant_id)) from tokens
where id = %(name)s::bigint and create_time < archived_before(tenant_id)

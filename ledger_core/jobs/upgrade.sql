-- name: left
select to_json(array(select name from upgrade_walks))

-- name: claim
select to_json(done_to) from upgrade_walks where name = %(name)s for update skip locked

-- name: move
update upgrade_walks set done_to = %(place)s where name = %(name)s

-- name: end
delete from upgrade_walks where name = %(name)s

-- name: tenants
select json_agg(json_build_array(tenant_id, name) order by name) from (
    select * from tenants where name > %(after)s order by name limit %(most)s::integer) part

-- name: frozen
-- The slice's last owner, and its frozen ones by tenant.
select json_build_array(last_id, (
    select coalesce(json_object_agg(tenant_id, owner_ids), '{}') from (
        select tenant_id, array_agg(owner_id) as owner_ids from owners
        where owner_id > %(after)s and owner_id <= last_id and frozen group by tenant_id) found))
from (
    select max(owner_id) as last_id from (
        select owner_id from owners where owner_id > %(after)s
        order by owner_id limit %(most)s::integer) part
) slice

-- name: list_allowances
select to_json(list_old_allowances(%(after)s, %(most)s::integer))

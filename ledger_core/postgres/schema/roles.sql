-- name: login
select to_json(current_user::text)

-- name: exists
select exists (select from pg_roles where rolname = %(role)s)

-- name: ignores_row_security
select rolsuper or rolbypassrls from pg_roles where rolname = %(role)s

-- name: has_role
select pg_has_role(m.oid, r.oid, %(right)s) from pg_roles m, pg_roles r
where m.rolname = %(member)s and r.rolname = %(role)s

-- name: may_use_schema
select has_schema_privilege(oid, 'fleetledger', 'usage') from pg_roles where rolname = %(role)s

-- name: serving_roles
-- Whoever may make tokens can already do all that a serving role can.
select json_agg(r.rolname)
from pg_class c, aclexplode(c.relacl) a join pg_roles r on r.oid = a.grantee
where c.oid = to_regclass('fleetledger.tokens') and a.privilege_type = 'INSERT'
  and a.grantee <> c.relowner

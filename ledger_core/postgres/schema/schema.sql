-- name: lock
-- Spells "flmigrat".
select pg_advisory_xact_lock(x'666c6d6967726174'::bigint)

-- name: exists
select exists (
    select from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where n.nspname = 'fleetledger' and c.relname = 'migrations')

-- name: create
do $$ begin
    -- Asking first, since IF NOT EXISTS needs the right to create schemas even when it is there.
    if to_regnamespace('fleetledger') is null then
        create schema fleetledger;
    end if;
    create table fleetledger.migrations (
        version integer primary key,
        apply_time timestamptz not null default now()
    );
end $$

-- name: version
select coalesce(max(version), 0) from fleetledger.migrations

-- name: record
insert into fleetledger.migrations (version) values (%(version)s)

-- name: ignores_row_security
select rolsuper or rolbypassrls from pg_roles where rolname = current_user

-- name: role_exists
select exists (select from pg_roles where rolname = %(role)s)

-- name: can_serve_as
select pg_has_role(oid, 'member') and has_schema_privilege(oid, 'fleetledger', 'usage')
from pg_roles where rolname = %(role)s

-- name: close_definers
-- These run with the owner's rights, so nobody may hang them on a table of their own. A restore
-- without privileges opens them to everybody again.
do $$
declare
    definer regprocedure;
begin
    for definer in
        select oid from pg_proc
        where pronamespace = 'fleetledger'::regnamespace and prosecdef
          and has_function_privilege('public', oid, 'execute')
    loop
        execute format('revoke execute on function %s from public', definer);
    end loop;
end $$

-- name: may_use_schema
select has_schema_privilege(oid, 'fleetledger', 'usage') from pg_roles where rolname = %(role)s

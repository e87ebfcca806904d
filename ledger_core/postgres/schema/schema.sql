-- name: begin
-- The lock spells "flmigrat". Whatever limits the login has are for other work than this.
begin isolation level read committed;
set local search_path = fleetledger, pg_temp;
set local statement_timeout = 0;
set local lock_timeout = 0;
set local idle_in_transaction_session_timeout = '10min';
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
insert into migrations (version) values ({version})

-- name: oldest_served
select fleetledger.oldest_served()

-- name: set_oldest_served
-- The lowest schema version whose release may serve this schema. It is a constant, and not a row,
-- so that every statement can afford to check it.
create or replace function oldest_served() returns integer
language sql immutable parallel safe return {version}

-- name: fence_probes
-- The readiness check of 0.1 reads no table and calls no function of ours, so a replica that can
-- serve nothing would stay ready. But each of its transactions calls current_setting('...'), and
-- PostgreSQL reads that as a cast when a type of that name is on the search path. The type would
-- catch other people's calls too, so it exists only while such replicas do.
do $$ begin
    if has_first_release_sessions() then
        create domain current_setting as text check (refuse_probe());
    end if;
end $$

-- name: unfence_probes
do $$ begin
    if to_regtype('fleetledger.current_setting') is not null and not has_first_release_sessions()
    then
        drop domain fleetledger.current_setting;
    end if;
end $$

-- name: are_probes_fenced
select to_regtype('fleetledger.current_setting') is not null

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

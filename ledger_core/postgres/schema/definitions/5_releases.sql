-- Shuts out the releases that are older than `oldest_served()`.
--
-- A release names the schema version that it was written for in the setting `fleetledger.release`.
-- `current_tenant` checks it, and so every statement on a tenant's rows does. A statement has its
-- tables' locks by then and a migration takes them all, so none can slip through. People name no
-- release, and are let in. Nor does 0.1, whose replicas are known by their application's name.

create or replace function is_outdated() returns boolean
language sql stable parallel safe
return coalesce(
    nullif(pg_catalog.current_setting('fleetledger.release', true), '')::integer < oldest_served(),
    pg_catalog.current_setting('application_name') = 'fleetledger');

-- Every release answers this SQLSTATE with UNAVAILABLE, so clients try again at another replica.
create or replace function refuse_release() returns void
language plpgsql stable parallel safe as $$
begin
    raise exception 'the database''s schema needs a newer release of fleetledger'
        using errcode = 'query_canceled', constraint = 'release_is_served';
end $$;

-- The next two are for `fence_probes` in ../schema.sql.

create or replace function has_first_release_sessions() returns boolean
language sql stable as $$
    select exists (
        select from pg_catalog.pg_stat_activity
        where datname = pg_catalog.current_database() and application_name = 'fleetledger'
          and pid <> pg_catalog.pg_backend_pid())
$$;

create or replace function refuse_probe() returns boolean
language plpgsql stable parallel safe as $$
begin
    raise exception 'the schema is shutting out replicas of fleetledger 0.1'
        using errcode = 'query_canceled', hint = 'To read a setting, use SHOW or '
            'pg_catalog.current_setting. Once those replicas have stopped, run `fleetledger migrate`.';
end $$;

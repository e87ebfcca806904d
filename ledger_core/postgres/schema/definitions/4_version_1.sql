-- The time of the tenant's last commit under schema version 1. Rows up to then are in none of the
-- tables that triggers have kept since, and are read the slow way.
create or replace function version_1_end(tenant integer) returns timestamptz
language plpgsql stable as $$
begin
    return (
        select coalesce(max(last_time), '-infinity') from fleetledger.version_1_ends
        where shard_id between fleetledger.first_shard(tenant) and fleetledger.last_shard(tenant));
end $$;

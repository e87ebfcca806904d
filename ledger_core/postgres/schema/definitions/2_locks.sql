-- The locks that a commit takes.

-- The advisory lock of a shard, in a range that spells "flsh" to stay clear of other programs.
create or replace function shard_lock(shard_id bigint) returns bigint
language sql immutable parallel safe return (x'666c7368'::bigint << 32) + shard_id;

-- Takes the first free one of the shards offered, then the scopes, then the owners, and only then
-- reads the clock, which it leaves in the setting `fleetledger.now`. It reports the scopes and
-- owners that have no row yet and, with `skip_busy`, those that somebody else holds.
create or replace function take_locks(
    tenant integer, offered integer[], wanted_scopes text[], wanted_owners text[], skip_busy boolean
) returns json language plpgsql as $$
declare
    taken integer;
    locked_scopes text[];
    locked_owners text[];
    frozen_owners text[];
    new_scopes text[] := '{}';
    new_owners text[] := '{}';
    busy_scopes text[] := '{}';
    busy_owners text[] := '{}';
begin
    foreach taken in array offered loop
        exit when pg_try_advisory_xact_lock(shard_lock(taken));
        taken := null;
    end loop;
    if taken is null then
        taken := offered[1];
        perform pg_advisory_xact_lock(shard_lock(taken));
    end if;

    if skip_busy then
        locked_scopes := array(
            select scope from scopes where scope = any (wanted_scopes) and tenant_id = tenant
            for no key update skip locked);
        select array_agg(owner_id), array_agg(owner_id) filter (where frozen)
        into locked_owners, frozen_owners from (
            select * from owners where owner_id = any (wanted_owners) and tenant_id = tenant
            for no key update skip locked) o;
    else
        locked_scopes := array(
            select scope from scopes where scope = any (wanted_scopes) and tenant_id = tenant
            order by scope for no key update);
        select array_agg(owner_id), array_agg(owner_id) filter (where frozen)
        into locked_owners, frozen_owners from (
            select * from owners where owner_id = any (wanted_owners) and tenant_id = tenant
            order by owner_id for no key update) o;
    end if;

    if cardinality(locked_scopes) < cardinality(wanted_scopes) then
        new_scopes := array(select unnest(wanted_scopes) except select unnest(locked_scopes));
        busy_scopes := array(
            select scope from scopes where scope = any (new_scopes) and tenant_id = tenant);
    end if;
    if coalesce(cardinality(locked_owners), 0) < cardinality(wanted_owners) then
        new_owners := array(select unnest(wanted_owners) except select unnest(locked_owners));
        busy_owners := array(
            select owner_id from owners where owner_id = any (new_owners) and tenant_id = tenant);
    end if;

    return (
        select json_build_array(
            json_build_array(
                s.id, s.last_transaction_id, s.last_line_id, s.last_session_id,
                now::bigint, encode(s.head_hash, 'hex')),
            (select version from tenants where tenant_id = tenant),
            coalesce(frozen_owners, '{}'), new_scopes, new_owners, busy_scopes, busy_owners,
            extract(epoch from clock_timestamp() - statement_timestamp()))
        -- After every earlier commit, so that history stays in order when the clock steps back.
        from shards s, set_config('fleetledger.now', micros(greatest(clock_timestamp(), (
            select max(last_time) + interval '1 microsecond' from shards
            where id between tenant << 8 and (tenant << 8) + 255)))::text, true) now
        where s.id = taken);
end $$;

-- Returns once every commit that held one of the tenant's shards has ended. Commits read the clock
-- after locking, so from then on nothing more can appear at an earlier time.
create or replace function wait_out_writers(tenant integer) returns void
language plpgsql as $$
declare
    shard_id integer;
begin
    for shard_id in select id from shards where id between tenant << 8 and (tenant << 8) + 255 loop
        -- Rolling the block back gives the lock up at once, whatever else happens.
        begin
            perform pg_advisory_xact_lock_shared(shard_lock(shard_id));
            raise sqlstate 'LG000';
        exception when sqlstate 'LG000' then
        end;
    end loop;
end $$;

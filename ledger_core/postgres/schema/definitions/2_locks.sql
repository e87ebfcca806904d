-- The locks that a commit takes.

-- The advisory lock of a shard, in a range that spells "flsh" to stay clear of other programs.
create or replace function shard_lock(shard_id bigint) returns bigint
language sql immutable parallel safe return (x'666c7368'::bigint << 32) + shard_id;

-- The wanted rows that another transaction has locked, as [lock, name, that transaction's id].
-- With '*' among the holders it gives all of them, and otherwise those of these holders.
create or replace function held_rows(
    tenant integer, wanted_scopes text[], wanted_owners text[], wanted_skus text[],
    holders text[]
) returns json language plpgsql as $$
declare
    held json;
begin
    -- It tries the locks out of order, so the block is rolled back to give them up again.
    begin
        select json_agg(json_build_array(lock, name, holder)) into held from (
            select 'scope', scope, xmax::text from scopes s
            where scope = any (wanted_scopes) and tenant_id = tenant and not exists (
                select from scopes where (scope, tenant_id) = (s.scope, s.tenant_id)
                for no key update skip locked)
            union all
            select 'owner', owner_id, xmax::text from owners o
            where owner_id = any (wanted_owners) and tenant_id = tenant and not exists (
                select from owners where (owner_id, tenant_id) = (o.owner_id, o.tenant_id)
                for no key update skip locked)
            union all
            select 'stock', sku, xmax::text from stocks s
            where sku = any (wanted_skus) and tenant_id = tenant and not exists (
                select from stocks where (sku, tenant_id) = (s.sku, s.tenant_id)
                for no key update skip locked)
        ) locked (lock, name, holder)
        where holder = any (holders) or '*' = any (holders);
        raise sqlstate 'LG000';
    exception when sqlstate 'LG000' then
    end;
    return held;
end $$;

-- Takes the first free one of the shards offered, then the scopes, the owners and the stocks, and
-- only then reads the clock. It reports the scopes and owners that have no row yet.
--
-- With `avoided`, some lock may be stuck. It then takes nothing if one of those transactions holds
-- a row, and reports those rows. '*' stands for anybody, and '?' for the holder of a shard or of a
-- row that is not committed yet. With either, no wait is longer than a moment.
create or replace function take_locks(
    tenant integer, offered integer[], wanted_scopes text[], wanted_owners text[],
    wanted_skus text[], avoided text[]
) returns json language plpgsql as $$
declare
    taken integer;
    held json;
    locked_scopes text[];
    locked_owners text[];
    frozen_owners json;
    locked_stocks json;
begin
    if avoided is not null then
        held := held_rows(tenant, wanted_scopes, wanted_owners, wanted_skus, avoided);
        if held is not null then
            return json_build_object('held', held);
        end if;
    end if;
    if avoided && array['*', '?'] then
        perform set_config('lock_timeout', '20ms', true);
    end if;

    foreach taken in array offered loop
        exit when pg_try_advisory_xact_lock(shard_lock(taken));
        taken := null;
    end loop;
    if taken is null and avoided = array['*'] then
        return '{"held": []}';
    elsif taken is null then
        taken := offered[1];
        perform pg_advisory_xact_lock(shard_lock(taken));
    end if;
    locked_scopes := array(
        select scope from scopes where scope = any (wanted_scopes) and tenant_id = tenant
        order by scope for no key update);
    select coalesce(array_agg(owner_id), '{}'),
        json_agg(json_build_array(owner_id, frozen, note)) filter (where frozen)
    into locked_owners, frozen_owners from (
        select * from owners where owner_id = any (wanted_owners) and tenant_id = tenant
        order by owner_id for no key update) o;
    if cardinality(wanted_skus) > 0 then
        select json_agg(json_build_array(sku, sold)) into locked_stocks from (
            select * from stocks where sku = any (wanted_skus) and tenant_id = tenant
            order by sku for no key update) s;
    end if;

    return (
        select json_build_object(
            'head', json_build_array(
                s.id, s.last_transaction_id, s.last_line_id, s.last_session_id,
                now::bigint, encode(s.head_hash, 'hex')),
            'config_version', (select version from tenants where tenant_id = tenant),
            'frozen', coalesce(frozen_owners, '[]'),
            'stocks', coalesce(locked_stocks, '[]'),
            'absent', json_build_object(
                'scope', names_absent(wanted_scopes, locked_scopes),
                'owner', names_absent(wanted_owners, locked_owners)),
            'waited_seconds', extract(epoch from clock_timestamp() - statement_timestamp()))
        -- After every earlier commit, so that history stays in order when the clock steps back.
        from (select * from shards where id = taken order by last_time desc limit 1) s,
            set_config('fleetledger.now', micros(greatest(clock_timestamp(), (
                select last_time + interval '1 microsecond' from shards where tenant_id = tenant
                order by last_time desc limit 1)))::text, true) now);
end $$;

create or replace function names_absent(wanted text[], locked text[]) returns text[]
language plpgsql immutable as $$
begin
    if cardinality(locked) = cardinality(wanted) then
        return '{}';
    end if;
    return array(select unnest(wanted) except select unnest(locked));
end $$;

-- The time that `take_locks` read, which every row of the commit bears.
create or replace function commit_time() returns timestamptz
language sql stable return moment(pg_catalog.current_setting('fleetledger.now')::bigint);

-- Returns once every commit that held one of the shards has ended. Commits read the clock
-- after locking, so from then on nothing more can appear at an earlier time.
create or replace function wait_out_shards(shard_ids integer[]) returns void
language plpgsql as $$
declare
    shard_id integer;
begin
    foreach shard_id in array shard_ids loop
        -- Rolling the block back gives the lock up at once, whatever else happens.
        begin
            perform pg_advisory_xact_lock_shared(shard_lock(shard_id));
            raise sqlstate 'LG000';
        exception when sqlstate 'LG000' then
        end;
    end loop;
end $$;

create or replace function wait_out_writers(tenant integer) returns void
language sql as $$
    select wait_out_shards(array(select id from shards where tenant_id = tenant))
$$;

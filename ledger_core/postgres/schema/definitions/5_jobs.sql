-- For the worker's jobs, in ledger_core/jobs/.

-- One of a tenant's settings that last from a second to a day. A job asks about every tenant in one
-- statement, so a damaged value must not raise: it counts as zero, and fails that tenant's commits.
create or replace function duration_setting(settings jsonb, name text) returns interval
language sql immutable parallel safe
return interval '1 microsecond' * case jsonb_typeof(settings -> name)
    when 'number' then least(greatest((settings -> name)::numeric, 0), 86400e6) else 0 end;

-- Whether a drain that credited this seller since the time names any of the sales.
create or replace function was_drained(
    tenant integer, seller text, code text, since timestamptz, sale_ids bigint[]
) returns boolean language plpgsql stable as $$
begin
    return exists (
        select from fleetledger.entries e,
            lateral (select * from fleetledger.transactions where id = e.transaction_id offset 0) t
        where (e.owner_id, e.currency, e.tenant_id) = (seller, code, tenant) and e.time >= since
          and t.kind = 'drain' and fleetledger.drained_sales(t.memo) && sale_ids::pg_catalog.text[]);
end $$;

-- A tenant's pending rows after a place in their order, each as its own place and its share count.
-- It ends with the seller who brings it to `wanted` shares, or before one seller's would be more
-- than `most`. Refunded shares count too, since the drain checks them as well.
create or replace function next_accruals(
    tenant integer, after_seller text, after_currency text, after_time timestamptz,
    after_block bigint, until timestamptz, wanted integer, most integer
) returns setof json language plpgsql stable as $$
declare
    accrual record;
    account pg_catalog.text[];
    total integer := 0;
    of_account integer := 0;
begin
    for accrual in
        select seller_id, currency, time, block, cardinality(amounts) as share_count
        from fleetledger.undrained
        where tenant_id = tenant and time between 'epoch' and until
          and (seller_id, currency, time, block) > (after_seller, after_currency, after_time, after_block)
        order by seller_id, currency, time, block
    loop
        if array[accrual.seller_id, accrual.currency] is distinct from account then
            exit when total >= wanted;
            account := array[accrual.seller_id, accrual.currency];
            of_account := 0;
        else
            exit when of_account + accrual.share_count > most;
        end if;
        total := total + accrual.share_count;
        of_account := of_account + accrual.share_count;
        return next json_build_array(
            tenant, accrual.seller_id, accrual.currency, fleetledger.micros(accrual.time),
            accrual.block, accrual.share_count);
    end loop;
end $$;

create or replace function page_count(of_table regclass) returns bigint
language sql return pg_relation_size(of_table) / pg_catalog.current_setting('block_size')::integer;

-- The address at which a part of a table begins, if its pages are cut into so many equal parts.
create or replace function start_of_part(of_table regclass, part bigint, parts bigint) returns tid
language sql return format('(%s,0)', page_count(of_table) * part / parts)::tid;

-- Removes the allowances, dead grants and game-server tokens that ended before the given times, from
-- one of so many parts of each table, and the scopes that this leaves with nothing to guard.
--
-- It is called for all tenants, and names each in turn, since row-level security lets only one be
-- written at a time. Like a commit, it locks a scope before it changes the scope's rows. It skips
-- whatever is locked, so it waits for nobody and the order of its locks does not matter.
create or replace function remove_ended(
    part bigint, parts bigint, grants_before timestamptz, tokens_before timestamptz
) returns void language plpgsql as $$
declare
    allowances_from tid := start_of_part('allowances', part, parts);
    allowances_to tid := start_of_part('allowances', part + 1, parts);
    grants_from tid := start_of_part('dead_grants', part, parts);
    grants_to tid := start_of_part('dead_grants', part + 1, parts);
    tokens_from tid := start_of_part('tokens', part, parts);
    tokens_to tid := start_of_part('tokens', part + 1, parts);
    ended record;
    locked pg_catalog.text[];
begin
    for ended in
        select tenant_id, array_agg(distinct scope) filter (where kind <> 'token') as scopes,
            array_agg(ctid) filter (where kind = 'allowance') as allowances,
            array_agg(ctid) filter (where kind = 'grant') as grants,
            array_agg(ctid) filter (where kind = 'token') as tokens
        from (
            select 'allowance' as kind, ctid, tenant_id, scope from allowances
            where ctid >= allowances_from and ctid < allowances_to and expire_time < grants_before
            union all
            select 'grant', ctid, tenant_id, scope from dead_grants
            where ctid >= grants_from and ctid < grants_to and death_time < grants_before
            union all
            select 'token', ctid, tenant_id, scope from tokens
            where ctid >= tokens_from and ctid < tokens_to
              and scope <> '' and least(expire_time, revoke_time) < tokens_before
        ) found
        group by tenant_id
    loop
        perform set_config('fleetledger.tenant', ended.tenant_id::pg_catalog.text, true);
        locked := array(
            select scope from scopes where scope = any (ended.scopes) and tenant_id = ended.tenant_id
            for update skip locked);

        -- A commit may have changed a row before its scope was locked, so each is tested again.
        -- IS TRUE leaves the planner only the rows' addresses to find them by.
        delete from allowances where ctid = any (ended.allowances)
            and (scope = any (locked) and expire_time < grants_before) is true;
        delete from dead_grants where ctid = any (ended.grants)
            and (scope = any (locked) and death_time < grants_before) is true;
        delete from tokens where ctid = any (array(
            select ctid from tokens where ctid = any (ended.tokens)
              and (scope <> '' and least(expire_time, revoke_time) < tokens_before) is true
            for update skip locked));

        -- A commit that waits for one of these finds it gone, and inserts it as it would a new one.
        delete from scopes s where scope = any (locked) and tenant_id = ended.tenant_id
            and not exists (
                select from sessions where (scope, tenant_id) = (s.scope, s.tenant_id) offset 0)
            and not exists (
                select from allowances where (scope, tenant_id) = (s.scope, s.tenant_id) offset 0)
            and not exists (
                select from dead_grants where (scope, tenant_id) = (s.scope, s.tenant_id) offset 0);
    end loop;
    perform set_config('fleetledger.tenant', 'all', true);
end $$;

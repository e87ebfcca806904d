-- Version 2, part 3 of 3: what has to be noted about a ledger that version 1 wrote, and what shuts
-- out its writers.

-- Where each shard's history ended at this migration. Payouts up to there are not in
-- `external_payouts`, and no feed cursor that version 1 gave out is further on.
create table version_1_ends (
    shard_id integer primary key,
    tenant_id integer not null,
    last_transaction_id bigint not null,
    last_line_id bigint not null,
    last_time timestamptz not null
);
select set_config('fleetledger.tenant', 'all', true);
insert into version_1_ends
select id, tenant_id, last_transaction_id, last_line_id, last_time from shards;
select set_config('fleetledger.tenant', '', true);

-- The walks that the worker has yet to make through what version 1 wrote: three for the baseline of
-- the log, and one that fills `owner_allowances`. Each row goes when its walk has ended.
create table upgrade_walks (
    name text primary key,
    -- The first column of the key, as far as the walk has come.
    done_to text collate "C" not null default ''
);
insert into upgrade_walks
select unnest(array['settings', 'owners', 'completion', 'allowances'])
from tenants_tenant_id_seq where is_called;

-- The id of every tenant that was ever created. Row-level security does not apply to it, so a dump
-- that left tenants out still has it whole, and `verify` can tell.
create table tenant_roll (
    id integer primary key,
    -- Set when its deletion begins, which ends when it has no row in `tenants`.
    delete_time timestamptz,
    deleted_name text collate "C"
);

-- This database may itself be such a dump, taken at version 1. It then has one tenant or none, and
-- sequences that gave out more ids than it has rows. A gap among the tenants proves nothing alone,
-- since a creation that fails uses up an id. So the tokens must have one too, and neither may be
-- the work of a crash, after which a sequence goes on from 32 past an id that it gave out.
select set_config('fleetledger.tenant', 'all', true);
with given (noun, last_id) as (
    select 'tenant', last_value from tenants_tenant_id_seq where is_called
    union all
    select 'token', last_value from tokens_id_seq where is_called
),
present (noun, id) as (
    select 'tenant', tenant_id from tenants
    union all
    select 'token', id from tokens where id <= 1000
),
gap_ends as (
    select noun, id - 1 as id from present where id > 1
    union
    select noun, last_id from given where last_id <= 1000
    except
    select noun, id from present
    except
    select noun, id + 32 from present
)
insert into tenant_roll (id)
select tenant_id from tenants
union
select generate_series(1, last_id) from given
where noun = 'tenant' and case (select count(*) from tenants)
    when 0 then true
    when 1 then (select count(distinct noun) from gap_ends) = 2
    else false end;
select set_config('fleetledger.tenant', '', true);

-- A co-writer of 0.1 works on its caller's connection, so nothing tells it from a person except
-- that it writes through this function.
create or replace function take_locks(
    tenant integer, offered integer[], wanted_scopes text[], wanted_owners text[], skip_busy boolean
) returns json language plpgsql as $$
begin
    perform fleetledger.refuse_release();
end $$;

-- One that is inside the former function now, waiting for this migration's locks, goes on to read
-- its tenant's version. A new one sends it back to check the schema's.
do $$
declare
    tenant integer;
begin
    set local fleetledger.tenant = 'all';
    foreach tenant in array array(select tenant_id from tenants) loop
        perform set_config('fleetledger.tenant', tenant::text, true);
        update tenants set version = version + 1 where tenant_id = tenant;
    end loop;
    set local fleetledger.tenant = '';
end $$;

-- ==== What definitions/ no longer has ====

drop function if exists drain_slice;

-- Last, since the steps above read and write under these policies.
do $$
declare
    old record;
begin
    for old in
        select policyname, tablename from pg_policies
        where schemaname = 'fleetledger' and policyname in ('own_rows', 'all_tenants')
    loop
        execute format('drop policy %I on %I', old.policyname, old.tablename);
    end loop;
end $$;

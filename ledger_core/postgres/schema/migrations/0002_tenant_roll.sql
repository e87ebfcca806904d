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

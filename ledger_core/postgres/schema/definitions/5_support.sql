-- The log of actions, tokens' creators and uses, and an owner's allowances across scopes.

create or replace trigger append_only before update or delete or truncate on action_index
    for each statement execute function refuse_edit();

-- Shared by those who make a tenant's tokens, and taken alone to revoke one. It spells "fltk".
create or replace function tokens_lock(tenant integer) returns bigint
language sql immutable parallel safe return (x'666c746b'::bigint << 32) + tenant;

-- Replicas honour a revoked token for a moment, in which it must not make itself a successor.
create or replace function may_create_tokens(tenant integer, creator_id bigint) returns boolean
language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared(tokens_lock(tenant));
    return not exists (select from tokens t where t.id = $2 and t.revoke_time is not null);
end $$;

create or replace function token_block(token_id bigint) returns bigint
language sql immutable parallel safe return token_id >> 8;

-- It names each tenant in turn, since row-level security lets only one be written at a time.
create or replace function note_token_uses(tenant_ids integer[], token_ids bigint[], times bigint[])
returns void language plpgsql as $$
declare
    used record;
begin
    for used in
        select w.tenant_id, token_block(w.id) as block, jsonb_object_agg(w.id, w.time) as times
        from unnest($1, $2, $3) w (tenant_id, id, time) where not is_deleted(w.tenant_id)
        group by 1, 2 order by 1, 2
    loop
        perform set_config('fleetledger.tenant', used.tenant_id::pg_catalog.text, true);
        insert into token_uses as u values (used.block, used.tenant_id, used.times)
        on conflict (block, tenant_id) do update set times = u.times || (
            select jsonb_object_agg(key, greatest(value, u.times -> key))
            from jsonb_each(excluded.times));
    end loop;
end $$;

-- Removes a row of `token_uses` with the last of its tokens.
create or replace function forget_token_uses() returns trigger
language plpgsql set search_path = fleetledger, pg_temp as $$
begin
    delete from token_uses u where block = any (array(select token_block(id) from removed))
        and not exists (
            select from tokens
            where id between u.block << 8 and (u.block << 8) + 255 and tenant_id = u.tenant_id
            offset 0);
    return null;
end $$;

create or replace trigger forget_uses after delete on tokens
    referencing old table as removed for each statement execute function forget_token_uses();

-- An update never changes an allowance's key, so a sale sets off neither trigger.
create or replace function list_allowances() returns trigger
language plpgsql set search_path = fleetledger, pg_temp as $$
begin
    if tg_op = 'INSERT' then
        insert into owner_allowances select owner_id, tenant_id, scope, currency from changed
        on conflict do nothing;
    else
        delete from owner_allowances o using changed c
        where o.owner_id = any (array[c.owner_id]) and o.scope = any (array[c.scope])
          and (o.tenant_id, o.currency) = (c.tenant_id, c.currency);
    end if;
    return null;
end $$;

create or replace trigger list_added after insert on allowances
    referencing new table as changed for each statement execute function list_allowances();
create or replace trigger unlist_removed after delete on allowances
    referencing old table as changed for each statement execute function list_allowances();

-- The keys of an owner's allowances. Until the worker has listed all that version 1 wrote, the rest
-- are searched for. A key may outlive its allowance.
create or replace function allowances_of(tenant integer, owner text)
returns table (scope text, currency text) language sql stable as $$
    select scope, currency from fleetledger.owner_allowances
    where (owner_id, tenant_id) = (owner, tenant)
    union
    select a.* from fleetledger.upgrade_walks w, lateral (
        select scope, currency from fleetledger.allowances
        where scope > w.done_to and (owner_id, tenant_id) = (owner, tenant) offset 0) a
    where w.name = 'allowances'
$$;

-- Lists about so many more of them, and gives the last scope, or null at the end. It is called for
-- all tenants, and names each in turn.
create or replace function list_old_allowances(after_scope text, most integer) returns text
language plpgsql as $$
declare
    last_scope pg_catalog.text;
    part record;
begin
    select max(scope) into last_scope from (
        select scope from allowances where scope > after_scope order by scope limit most) slice;
    for part in
        select tenant_id, array_agg((owner_id, tenant_id, scope, currency)::owner_allowances) as keys
        from allowances where scope > after_scope and scope <= last_scope group by tenant_id
    loop
        perform set_config('fleetledger.tenant', part.tenant_id::pg_catalog.text, true);
        insert into owner_allowances select * from unnest(part.keys) on conflict do nothing;
    end loop;
    return last_scope;
end $$;

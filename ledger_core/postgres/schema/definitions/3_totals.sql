-- Running totals: all that a shard has posted to a kind of account, up to the end of each minute.

create or replace view totals with (security_invoker) as
select * from past_totals union all select * from latest_totals;

-- Each shard's latest running total of one kind, among the minutes that began before a time.
create or replace function totals_before(tenant integer, code text, of_kind text, cutoff timestamptz)
returns setof past_totals language sql stable as $$
    select t.* from fleetledger.shards s, lateral (
        select * from (
            (select * from fleetledger.latest_totals
             where (shard_id, currency, kind) = (s.id, code, of_kind) order by last_id desc limit 1)
            union all
            (select * from fleetledger.past_totals
             where (shard_id, currency, kind) = (s.id, code, of_kind) and minute < cutoff
             order by minute desc limit 1)
        ) newest
        where minute < cutoff order by minute desc limit 1
    ) t
    where s.id between fleetledger.first_shard(tenant) and fleetledger.last_shard(tenant)
$$;

-- Starts a total's next minute, or its first, with an addition.
create or replace function start_minute(addition past_totals) returns void
language plpgsql as $$
declare
    previous fleetledger.past_totals;
begin
    addition.minute := date_trunc('minute', addition.minute, 'UTC');
    delete from latest_totals where ctid = (
        select ctid from latest_totals
        where (shard_id, currency, kind) = (addition.shard_id, addition.currency, addition.kind)
        order by last_id desc limit 1)
    returning * into previous;
    if not found then
        -- Schema version 1 kept the latest minute with the others.
        delete from past_totals
        where (shard_id, currency, kind, minute) = (
            addition.shard_id, addition.currency, addition.kind, (
                select max(minute) from past_totals
                where (shard_id, currency, kind)
                    = (addition.shard_id, addition.currency, addition.kind)))
        returning * into previous;
    end if;
    if previous.minute < addition.minute then
        insert into past_totals select previous.*;
    elsif previous.minute is not null then
        addition.minute := previous.minute;
        addition.first_id := previous.first_id;
    end if;
    addition.amount_micros := addition.amount_micros + coalesce(previous.amount_micros, 0);
    insert into latest_totals select addition.*;
end $$;

-- An addition has the form of a total, with its own amount and its exact time.
create or replace function add_to_totals(additions past_totals[]) returns void
language plpgsql as $$
declare
    addition fleetledger.past_totals;
begin
    -- This setting switches foreign keys off.
    if pg_catalog.current_setting('session_replication_role') = 'replica' then
        if exists (select tenant_id, currency from unnest(additions)
                   except select tenant_id, code from currencies) then
            perform refuse('account_exists', 'the tenant has no such currency');
        end if;
    end if;
    foreach addition in array additions loop
        -- The service holds this lock already. Any other writer must wait its turn.
        perform pg_advisory_xact_lock(shard_lock(addition.shard_id));
        -- By ctid, since a search by name would visit every old version of the row.
        update latest_totals
        set last_id = addition.last_id, amount_micros = amount_micros + addition.amount_micros
        where addition.minute < minute + interval '1 minute' and ctid = (
            select ctid from latest_totals
            where (shard_id, currency, kind) = (addition.shard_id, addition.currency, addition.kind)
            order by last_id desc limit 1);
        if not found then
            perform start_minute(addition);
        end if;
    end loop;
end $$;

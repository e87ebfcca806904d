-- Double entry, enforced against any writer.
--
-- Statement triggers check what was inserted as a set, and keep balances and totals. What they
-- cannot prove sound goes to `open_checks`, whose deferred trigger decides at commit. That check
-- fails when it cannot see its rows, so switching the tenant hides nothing.
--
-- Triggers run as the schema's owner. Each puts pg_temp last on its path, so that a caller's
-- temporary table cannot stand in for a real one. Functions that anybody may call qualify their
-- variables' types for the same reason: see `current_tenant`.
--
-- OFFSET 0 and `= any (array[x])` leave the planner nothing but one index probe for each row. A
-- plain join that was planned while a table was tiny would scan it, and go on doing so as it grew.

-- `after_entries` lets no transaction have more entries than it declared. So if consecutive new
-- transactions have the right number between them, each is complete. Others are checked at commit.
create or replace function after_transactions() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into open_checks (tenant_id, transaction_id)
    select tenant_id, id from added
    where kind in ('chargeback', 'chargeback_reversal') or exists (
        select from (
            select min(id) as first_id, max(id) as last_id, count(*), sum(leg_count) as legs
            from added group by shard_of(id)
        ) run
        where count <> last_id - first_id + 1 or legs <> (
            select count(*) from entries where transaction_id between first_id and last_id));
    if exists (select from added where kind = 'transfer_reversal') then
        perform check_reversals(array(select id from added where kind = 'transfer_reversal'));
    end if;
    return null;
end $$;

-- Moves the balances and totals. A net changes `posted` alone, since its movements have changed
-- `available` already.
create or replace function after_entries() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    stray_id bigint;
    placed boolean;
    additions past_totals[];
begin
    with totalled as materialized (
        select shard_of(transaction_id) as shard_id, currency, kind, tenant_id,
            min(transaction_id) as first_id, max(transaction_id) as last_id, sum(amount_micros)
        from added group by shard_of(transaction_id), currency, kind, tenant_id
    ),
    runs as materialized (
        select min(first_id) as first_id, max(last_id) as last_id from totalled group by shard_id
    ),
    headers as materialized (
        select t.* from runs, lateral (
            select id, tenant_id, kind, time, session_id, leg_count from transactions
            where id between first_id and last_id offset 0) t
    ),
    strays as (
        select id from (
            select id, leg_count as room from headers
            union all
            select e.* from runs, lateral (
                select transaction_id, -1 from entries
                where transaction_id between first_id and last_id offset 0) e
        ) legs
        group by id having sum(room) < 0
    ),
    special as (
        select
            array_agg(id) filter (where kind = 'net') as nets,
            array_agg(id) filter (where kind in ('chargeback', 'transfer_reversal')) as mirrors,
            max(time) as time
        from headers
    ),
    changes as (
        select owner_id, currency, tenant_id,
            coalesce(sum(amount_micros) filter (where kind = 'wallet'), 0) as posted,
            coalesce(sum(amount_micros) filter (
                where kind = 'wallet' and transaction_id = any (s.nets)), 0) as netted,
            coalesce(sum(amount_micros) filter (
                where kind = 'wallet' and transaction_id = any (s.mirrors) and amount_micros < 0
            ), 0) as seized,
            coalesce(sum(amount_micros) filter (where kind = 'held'), 0) as held,
            coalesce(sum(amount_micros) filter (where kind = 'earned'), 0) as earned,
            coalesce(sum(amount_micros) filter (where kind = 'receivable'), 0) as repaid,
            bool_or(kind in ('earned', 'receivable') and amount_micros > 0 and mature_time is null)
                as earns_at_once
        from added, special s where owner_id is not null
        group by owner_id, currency, tenant_id
    ),
    changed as (
        update balances b set
            available = b.available + c.posted - c.netted, posted = b.posted + c.posted,
            held = b.held + c.held, earned = b.earned + c.earned, debt = b.debt - c.repaid,
            has_earned = b.has_earned or c.earns_at_once
        from changes c
        where b.owner_id = any (array[c.owner_id])
          and (b.currency, b.tenant_id) = (c.currency, c.tenant_id)
        returning b.tenant_id, b.owner_id, b.currency,
            c.posted - c.netted - c.seized < 0 and b.available - c.seized < 0 as overdrawn
    ),
    queued as (
        insert into open_checks (tenant_id, owner_id, currency, session_id, transaction_id)
        select tenant_id, owner_id, currency, null::bigint, null::bigint from changed where overdrawn
        union all
        select distinct tenant_id, null, null, session_id, null::bigint from headers where kind = 'net'
        union all
        select tenant_of(transaction_id), null, null, null, transaction_id from added
        group by transaction_id, currency having sum(amount_micros) <> 0
    )
    select (select min(id) from strays),
        (select count(*) from changed) = (select count(*) from changes), array(
        select (shard_id, currency, kind, s.time, tenant_id, first_id, last_id, sum)::past_totals
        from totalled)
    into stray_id, placed, additions from special s;

    if stray_id is not null then
        perform refuse('leg_count', format('transaction %s has no room for this entry', stray_id));
    end if;
    if not placed then
        perform refuse('account_exists', 'an entry names an account that its tenant does not have');
    end if;
    perform add_to_totals(additions);
    return null;
end $$;

-- The session, if movements may still be added to it. It returns a set so that it can be inlined.
create or replace function unsettled_session(session_id bigint, tenant integer)
returns setof bigint language sql stable as $$
    select id from fleetledger.sessions
    where id = session_id and tenant_id = tenant and state <> 'settled'
$$;

-- A line is looked up in the last segment that starts at or before its id. So a new segment that
-- overlapped an older one would replace that one's lines.
create or replace function after_segments() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    overlap boolean;
    misplaced boolean;
begin
    select bool_or(
            count <> (select count(*) from segments where first_line_id between first_id and last_id)
            or first_id < (
                select first_line_id + count_lines(bodies) from segments
                where first_line_id >= reach and first_line_id < first_id
                order by first_line_id desc limit 1)),
        exists (
            select from (select distinct session_id, tenant_id from added) a
            where session_id is not null and not exists (
                select from unsettled_session(a.session_id, a.tenant_id) offset 0))
    into overlap, misplaced
    from (
        select count(*), min(first_line_id) as first_id,
            earliest_segment(min(first_line_id)) as reach,
            shard_end(shard_of(min(first_line_id))) as last_id
        from added group by shard_of(first_line_id)
    ) run;
    if overlap then
        perform refuse('append_only', 'a segment must come after the last line of its shard');
    end if;
    if misplaced then
        perform refuse('movement_placed', 'a movement needs an unsettled session');
    end if;
    return null;
end $$;

-- Moves `available` for recorded movements, and the total of all lines.
create or replace function after_tallies() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    placed boolean;
    mints boolean;
    additions past_totals[];
begin
    with wallets as materialized (
        select owner_id, currency, tenant_id, sum(amount_micros) as amount
        from added where session_id is not null group by owner_id, currency, tenant_id
    ),
    changed as (
        update balances b set available = b.available + w.amount from wallets w
        where b.owner_id = any (array[w.owner_id])
          and (b.currency, b.tenant_id) = (w.currency, w.tenant_id)
        returning b.tenant_id, b.owner_id, b.currency, w.amount < 0 and b.available < 0 as overdrawn
    ),
    queued as (
        insert into open_checks (tenant_id, owner_id, currency)
        select tenant_id, owner_id, currency from changed where overdrawn
    )
    select
        (select count(*) from changed) = (select count(*) from wallets) and coalesce(bool_and(
            exists (select from unsettled_session(m.session_id, m.tenant_id) offset 0)), true),
        bool_or(m.amount > 0),
        array(
            select (shard_of(first_line_id), currency, 'lines', max(time), tenant_id,
                min(first_line_id), max(last_line_id), sum(amount_micros))::past_totals
            from added group by shard_of(first_line_id), currency, tenant_id)
    into placed, mints, additions
    from (
        select session_id, tenant_id, sum(amount_micros) as amount
        from added where session_id is not null group by session_id, tenant_id, currency
    ) m;

    if not placed then
        perform refuse('movement_placed', 'a movement needs a wallet and an unsettled session');
    end if;
    -- What a session's wallets lose goes to sellers and the platform, so they can never gain.
    if mints then
        perform refuse('balanced', 'movements credit wallets with more than they debit');
    end if;
    perform add_to_totals(additions);
    return null;
end $$;

create or replace function after_balances() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    if exists (
        select from (select distinct tenant_id, currency from added) a where not exists (
            select from currencies where (tenant_id, code) = (a.tenant_id, a.currency) offset 0)
    ) then
        perform refuse('account_exists', 'the tenant has no such currency');
    end if;
    return null;
end $$;

create or replace function check_transaction(checked_id bigint) returns void
language plpgsql as $$
declare
    header fleetledger.transactions;
    top_up_id bigint;
begin
    select * into header from transactions where id = checked_id;
    if (
        select sum(legs) = header.leg_count and bool_and(rest = 0) from (
            select count(*) as legs, sum(amount_micros) as rest
            from entries where transaction_id = checked_id group by currency
        ) by_currency
    ) is not true then
        perform refuse('balanced', format('transaction %s is incomplete or unbalanced', checked_id));
    end if;
    -- A chargeback may overdraw, so it must mirror money that was issued: the chargebacks that stand
    -- take between nothing and all of the top-up from its wallet, and touch no other account.
    if header.kind in ('chargeback', 'chargeback_reversal') then
        select t.id into top_up_id from lines_between(header.origin_id, header.origin_id) l,
            lateral (select * from transactions where id = l.transaction_id offset 0) t
        where t.first_line_id = l.id and t.kind = 'top_up' and t.tenant_id = header.tenant_id;
        -- A writer can have this check run before its entries lock the wallet. It would then miss
        -- another writer's chargeback that has yet to commit.
        perform from entries e, lateral (
            select from balances
            where (owner_id, currency, tenant_id) = (e.owner_id, e.currency, e.tenant_id)
            for no key update) b
        where e.transaction_id = top_up_id;
        if top_up_id is null or exists (
            select from (
                select top_up_id union all select id from transactions
                where origin_id = header.origin_id and kind in ('chargeback', 'chargeback_reversal')
            ) t (id), lateral (select * from entries where transaction_id = t.id offset 0) e
            group by kind, owner_id, currency
            having kind not in ('wallet', 'issuance') or not bool_or(t.id = top_up_id)
                or (kind = 'wallet' and sum(amount_micros)
                    not between 0 and sum(amount_micros) filter (where t.id = top_up_id))
        ) then
            perform refuse('chargeback_mirrors_top_up',
                format('chargeback %s does not mirror a top-up', checked_id));
        end if;
    end if;
end $$;

-- A net leaves available balances alone, so each wallet in it must get just what the journal says.
create or replace function check_nets(checked_id bigint, tenant integer) returns void
language plpgsql as $$
begin
    if not exists (
        select from sessions where id = checked_id and tenant_id = tenant and state <> 'open'
    ) or exists (
        select from (
            select e.owner_id, e.currency, e.amount_micros, true as posted
            from transactions t,
                lateral (select * from entries where transaction_id = t.id offset 0) e
            where t.session_id = checked_id and e.kind = 'wallet'
            union all
            select owner_id, currency, -amount_micros, false
            from tallies where session_id = checked_id
        ) both_sides
        group by owner_id, currency having bool_or(posted) and sum(amount_micros) <> 0
    ) then
        perform refuse('net_matches_journal',
            format('a net differs from the sealed journal of session %s', checked_id));
    end if;
end $$;

create or replace function run_open_check() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    if new.transaction_id is not null then
        perform check_transaction(new.transaction_id);
    elsif new.session_id is not null then
        perform check_nets(new.session_id, new.tenant_id);
    elsif not exists (
        select from balances where available >= 0
        and (owner_id, currency, tenant_id) = (new.owner_id, new.currency, new.tenant_id)
    ) then
        perform refuse('not_overdrawn',
            format('the %s wallet of %L would be overdrawn', new.currency, new.owner_id));
    end if;
    delete from open_checks where id = new.id;
    return null;
end $$;

create or replace trigger check_added after insert on balances
    referencing new table as added for each statement execute function after_balances();
create or replace trigger check_added after insert on transactions
    referencing new table as added for each statement execute function after_transactions();
create or replace trigger check_added after insert on entries
    referencing new table as added for each statement execute function after_entries();
create or replace trigger check_added after insert on segments
    referencing new table as added for each statement execute function after_segments();
create or replace trigger check_added after insert on tallies
    referencing new table as added for each statement execute function after_tallies();

drop trigger if exists decided_at_commit on open_checks;
create constraint trigger decided_at_commit after insert on open_checks
    deferrable initially deferred for each row execute function run_open_check();

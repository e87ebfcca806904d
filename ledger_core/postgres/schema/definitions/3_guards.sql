-- Double entry, enforced against any writer.
--
-- Statement triggers check what was inserted as a set, and keep balances and totals. What they
-- cannot prove sound goes to `open_checks`, whose deferred trigger decides at commit. That check
-- fails when it cannot see its rows, so switching the tenant hides nothing. Every trigger puts
-- pg_temp last on its path, so a temporary table shadows nothing. The functions that they call
-- qualify their variables' types, since a session keeps those from its first call, whoever made it.
--
-- OFFSET 0 and `= any (array[x])` hold joins to index probes, as in ../sql/read.sql and write.sql.

create or replace function refuse(rule text, message text) returns void
language plpgsql as $$
begin
    raise exception '%', message using errcode = 'check_violation', constraint = rule;
end $$;

create or replace function refuse_edit() returns trigger
language plpgsql set search_path = fleetledger, pg_temp as $$
begin
    perform refuse('append_only',
        format('%s on %s is refused: a correction is a new posting', tg_op, tg_table_name));
    return null;
end $$;

create or replace function add_to_totals(additions totals[]) returns void
language plpgsql as $$
begin
    -- This setting switches foreign keys off.
    if current_setting('session_replication_role') = 'replica' then
        if exists (select tenant_id, currency from unnest(additions)
                   except select tenant_id, code from currencies) then
            perform refuse('account_exists', 'the tenant has no such currency');
        end if;
    end if;
    -- The service holds this lock already. Any other writer must wait its turn.
    perform pg_advisory_xact_lock(shard_lock(shard_id)) from unnest(additions);
    insert into totals
    select a.shard_id, a.currency, a.kind,
        greatest(date_trunc('minute', a.minute, 'UTC'), latest.minute), a.tenant_id,
        a.first_id, a.last_id, a.amount_micros + coalesce(latest.amount_micros, 0)
    from unnest(additions) a
    left join lateral (
        select minute, amount_micros from totals t
        where (t.shard_id, t.currency, t.kind) = (a.shard_id, a.currency, a.kind)
        order by minute desc limit 1
    ) latest on true
    on conflict (shard_id, currency, kind, minute)
    do update set last_id = excluded.last_id, amount_micros = excluded.amount_micros;
end $$;

-- No transaction can have too many entries. So if a run of ids has the right total, each is whole.
create or replace function after_transactions() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into open_checks (tenant_id, transaction_id)
    select tenant_id, id from added
    where kind = 'chargeback' or exists (
        select from (
            select min(id) as first_id, max(id) as last_id, count(*), sum(leg_count) as legs
            from added group by id >> 39
        ) run
        where count <> last_id - first_id + 1 or legs <> (
            select count(*) from entries where transaction_id between first_id and last_id));
    return null;
end $$;

create or replace function after_entries() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    stray_id bigint;
    placed boolean;
    additions totals[];
begin
    with sums as materialized (
        select transaction_id as id, tenant_id, sum(amount_micros) as rest
        from added group by transaction_id, currency, tenant_id
    ),
    runs as materialized (
        select min(id) as first_id, max(id) as last_id from sums group by id >> 39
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
            array_agg(id) filter (where kind = 'chargeback') as chargebacks,
            max(time) as time
        from headers
    ),
    changes as (
        select owner_id, currency, tenant_id,
            coalesce(sum(amount_micros) filter (where kind = 'wallet'), 0) as posted,
            coalesce(sum(amount_micros) filter (
                where kind = 'wallet' and transaction_id = any (s.nets)), 0) as netted,
            coalesce(sum(amount_micros) filter (
                where kind = 'wallet' and transaction_id = any (s.chargebacks)), 0) as charged_back,
            coalesce(sum(amount_micros) filter (where kind = 'held'), 0) as held,
            coalesce(sum(amount_micros) filter (where kind = 'earned'), 0) as earned,
            coalesce(sum(amount_micros) filter (where kind = 'receivable'), 0) as repaid
        from added, special s where owner_id is not null
        group by owner_id, currency, tenant_id
    ),
    changed as (
        update balances b set
            available = b.available + c.posted - c.netted, posted = b.posted + c.posted,
            held = b.held + c.held, earned = b.earned + c.earned, debt = b.debt - c.repaid,
            has_earned = b.has_earned or c.earned > 0
        from changes c
        where b.owner_id = any (array[c.owner_id])
          and (b.currency, b.tenant_id) = (c.currency, c.tenant_id)
        returning b.tenant_id, b.owner_id, b.currency,
            c.posted - c.netted - c.charged_back < 0 and b.available - c.charged_back < 0
            as overdrawn
    ),
    queued as (
        insert into open_checks (tenant_id, owner_id, currency, session_id, transaction_id)
        select tenant_id, owner_id, currency, null::bigint, null::bigint from changed where overdrawn
        union all
        select distinct tenant_id, null, null, session_id, null::bigint from headers where kind = 'net'
        union all
        select tenant_id, null, null, null, id from sums where rest <> 0
    )
    select (select min(id) from strays),
        (select count(*) from changed) = (select count(*) from changes), array(
        select (transaction_id >> 39, currency, kind, s.time, tenant_id,
            min(transaction_id), max(transaction_id), sum(amount_micros))::totals
        from added group by transaction_id >> 39, currency, kind, tenant_id)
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

-- A segment that began before the end of an older one would stand in for its lines.
create or replace function after_segments() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    overlap boolean;
    misplaced boolean;
begin
    select bool_or(
            count <> (select count(*) from segments where first_line_id between first_id and shard_end)
            or first_id < (
                select first_line_id + cardinality(string_to_array(bodies, e'\n')) from segments
                where first_line_id >= reach and first_line_id < first_id
                order by first_line_id desc limit 1)),
        exists (
            select from (select distinct session_id, tenant_id from added) a
            where session_id is not null and not exists (
                select from sessions s
                where s.id = a.session_id and s.tenant_id = a.tenant_id and state <> 'settled'
                offset 0))
    into overlap, misplaced
    from (
        select count(*), min(first_line_id) as first_id, min(first_line_id) - 255 as reach,
            min(first_line_id) | (1::bigint << 39) - 1 as shard_end
        from added group by first_line_id >> 39
    ) run;
    if overlap then
        perform refuse('append_only', 'a segment must come after the last line of its shard');
    end if;
    if misplaced then
        perform refuse('movement_placed', 'a movement needs an unsettled session');
    end if;
    return null;
end $$;

create or replace function after_tallies() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    placed boolean;
    mints boolean;
    additions totals[];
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
            exists (
                select from sessions s
                where s.id = m.session_id and s.tenant_id = m.tenant_id and state <> 'settled'
                offset 0)), true),
        bool_or(m.amount > 0),
        array(
            select (first_line_id >> 39, currency, 'lines', max(time), tenant_id,
                min(first_line_id), max(last_line_id), sum(amount_micros))::totals
            from added group by first_line_id >> 39, currency, tenant_id)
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
    -- A chargeback may overdraw, so it must be the mirror image of money that was issued.
    if header.kind = 'chargeback' then
        select t.id into top_up_id from lines_between(header.origin_id, header.origin_id) l,
            lateral (select * from transactions where id = l.transaction_id offset 0) t
        where t.first_line_id = l.id and t.kind = 'top_up' and t.tenant_id = header.tenant_id;
        if not found or exists (
            select from entries where transaction_id in (header.id, top_up_id)
            group by kind, owner_id, currency
            having sum(amount_micros) <> 0 or kind not in ('wallet', 'issuance')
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

create or replace trigger append_only before update or delete or truncate on transactions
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on entries
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on claims
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on tallies
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on follow_ups
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on segments
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on accruals
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on sessions
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on shards
    for each statement execute function refuse_edit();
create or replace trigger terms_are_fixed
    before update of block, time, tenant_id, seller_id, currency, transaction_ids on accruals
    for each statement execute function refuse_edit();
create or replace trigger terms_are_fixed
    before update of id, tenant_id, scope, epoch, open_time on sessions
    for each statement execute function refuse_edit();
-- AFTER, because a BEFORE trigger locks each row first, whatever its condition says.
create or replace trigger drains_once after update on accruals for each row
    when (old.drain_id is not null) execute function refuse_edit();
create or replace trigger settles_once after update on sessions for each row
    when (old.state = 'settled' or (old.state = 'sealed' and new.state <> 'settled'))
    execute function refuse_edit();
create or replace trigger starts_empty before insert on balances for each row
    when ((new.available, new.posted, new.held, new.earned, new.debt) <> (0, 0, 0, 0, 0))
    execute function refuse_edit();
create or replace trigger by_triggers_only before update or delete or truncate on balances
    for each statement when (pg_trigger_depth() = 0) execute function refuse_edit();
create or replace trigger by_triggers_only before insert or update or delete or truncate on totals
    for each statement when (pg_trigger_depth() = 0) execute function refuse_edit();

-- Otherwise session_replication_role would switch them off.
do $$
declare
    guard record;
begin
    for guard in
        select t.tgrelid::regclass as guarded, t.tgname from pg_trigger t
        join pg_class c on c.oid = t.tgrelid
        where c.relnamespace = 'fleetledger'::regnamespace and not t.tgisinternal
    loop
        execute format('alter table %s enable always trigger %I', guard.guarded, guard.tgname);
    end loop;
end $$;

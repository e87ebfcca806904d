-- The reversal of a transfer may overdraw, so it must be the one mirror of a real transfer.
--
-- `after_transactions` calls this at once, so a reversal's entries must be in the same statement as
-- its header. `after_entries` lets none be added later. It counts the reversals that it can prove,
-- so hiding rows from it only makes it refuse.
create or replace function check_reversals(ids bigint[]) returns void
language plpgsql as $$
begin
    if cardinality(ids) <> (
        with reversals as materialized (
            select t.id, t.tenant_id, t.origin_id, t.leg_count, o.segment_id, o.number, o.session_id,
                o.transaction_id
            from unnest(ids) w (id),
                lateral (select * from transactions where id = w.id offset 0) t,
                lateral (select * from lines_between(t.origin_id, t.origin_id) limit 1) o
            -- Keys are unique, so this lets a transfer have one reversal, whoever races for it.
            where t.key = reversal_key(t.origin_id) and o.tenant_id = t.tenant_id and case
                when o.session_id is null then exists (
                    select from transactions
                    where id = o.transaction_id and kind = 'transfer' and first_line_id = t.origin_id
                      and leg_count = (
                        select count(*) from entries where transaction_id = o.transaction_id)
                    offset 0)
                else exists (
                    select from sessions where id = o.session_id and state = 'settled' offset 0)
                end
        ),
        -- A recorded transfer has no entries of its own, so its legs are its lines.
        recorded as materialized (
            select r.id, r.tenant_id, r.session_id, l.id as line_id, l.time, f.owner_id, f.currency,
                f.amount_micros, f.kind = 'transfer' and l.id >= r.origin_id as is_leg
            from reversals r, lateral (
                select id, time, body from line_documents
                where segment_id = r.segment_id and number = r.number offset 0
            ) l, line_fields(l.body) f
            where r.session_id is not null
        ),
        -- Lines move money only through tallies, so each leg needs one that agrees with its lines.
        tallied as materialized (
            select r.*, (
                select first_line_id from tallies
                where (owner_id, currency, tenant_id, time)
                    = (r.owner_id, r.currency, r.tenant_id, r.time)
                  and session_id is not distinct from r.session_id
                  and r.line_id - first_line_id between 0 and last_line_id - first_line_id
                limit 1) as tally_id
            from recorded r
        ),
        sound_tallies as materialized (
            select t.first_line_id from (select distinct tally_id from tallied) w,
                lateral (select * from tallies where first_line_id = w.tally_id offset 0) t
            where t.amount_micros = (
                select sum(f.amount_micros) from (
                    select body from lines_between(t.first_line_id, t.last_line_id)
                    where session_id is not distinct from t.session_id and may_name(bodies, t.owner_id)
                      and is_of_wallet(body, t.owner_id, t.currency)
                    offset 0
                ) l, line_fields(l.body) f)
        ),
        legs (id, kind, owner_id, currency, amount_micros, room, is_sound) as (
            select r.id, e.kind, e.owner_id, e.currency, e.amount_micros, -1, true from reversals r,
                lateral (select * from entries where transaction_id = r.id offset 0) e
            union all
            select r.id, e.kind, e.owner_id, e.currency, e.amount_micros, 0, true from reversals r,
                lateral (select * from entries where transaction_id = r.transaction_id offset 0) e
            union all
            select id, 'wallet', owner_id, currency, amount_micros, 0,
                is_leg and tally_id in (select first_line_id from sound_tallies)
            from tallied
            union all
            -- The platform got what the wallets lost.
            select id, 'revenue', null, currency, -amount_micros, 0, true from tallied
            union all
            select id, 'revenue', null, null, 0, leg_count, true from reversals
        )
        select count(*) from (
            select from (
                select id, sum(room) as room, sum(amount_micros) = 0
                    and kind in ('wallet', 'revenue') and bool_and(is_sound is true) as cancels
                from legs group by id, kind, owner_id, currency
            ) accounts
            group by id having bool_and(cancels) and sum(room) = 0
        ) mirrors
    ) then
        perform refuse('reversal_mirrors_transfer',
            'a reversal is not the whole mirror of a posted or settled transfer');
    end if;
end $$;

-- Removes the free text of some lines and memos, as far as the owner's erasure reaches in time.
-- A transfer's legs share their text, so a segment that is one item loses all of it.
create or replace function erase_texts(owner text, line_ids bigint[], transaction_ids bigint[])
returns void language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    tenant integer := current_tenant();
    until timestamptz := (select time from erasures where (owner_id, tenant_id) = (owner, tenant));
    each_id bigint;
begin
    perform set_config('fleetledger.removing', 'on', true);
    -- In the order of the ids, since two owners' erasures may meet in the same rows.
    for each_id in select distinct l.segment_id from unnest(line_ids) w (id),
        lateral (select segment_id from lines_between(w.id, w.id) offset 0) l order by 1
    loop
        update segments set texts = case when item_count = 1 then '' else (
            select rtrim(string_agg(case when first_line_id + place - 1 = any (line_ids)
                then '' else text end, e'\n' order by place), e'\n')
            from string_to_table(texts, e'\n') with ordinality listed (text, place)) end
        where first_line_id = each_id and tenant_id = tenant and time <= until and texts <> '';
    end loop;
    for each_id in select unnest(transaction_ids) order by 1 loop
        update transactions set note = null
        where id = each_id and tenant_id = tenant and time <= until and note is not null;
    end loop;
    perform set_config('fleetledger.removing', '', true);
end $$;

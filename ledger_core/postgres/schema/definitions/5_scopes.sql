-- Lists each new segment of a scope in `scope_segments`.
create or replace function list_segments() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into scope_segments
    select token_id, time, first_line_id, tenant_id, has_orders(bodies), scope
    from added where scope <> '';
    return null;
end $$;

create or replace trigger list_added after insert on segments
    referencing new table as added for each statement execute function list_segments();

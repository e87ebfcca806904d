-- Keeps every trigger on under session_replication_role. This runs last, when they all exist.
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

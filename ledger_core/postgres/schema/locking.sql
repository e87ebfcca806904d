-- name: relations
-- A commit takes `scopes` first, and a query takes a view before the view's tables.
select json_agg(relname order by relname <> 'scopes', relkind <> 'v', relname) from pg_class
where relnamespace = 'fleetledger'::regnamespace and relkind in ('r', 'p', 'v')

-- name: set_lock_timeout
select set_config('lock_timeout', %(limit)s, true)

-- name: keep_vacuum_away
-- Autovacuum gives way only to a request that has waited for `deadlock_timeout`, as a short try
-- never has. This lock can be waited for, since neither reads nor writes queue behind it.
do $$ begin
    execute (
        select 'lock ' || string_agg(oid::regclass::text, ', ') || ' in share update exclusive mode'
        from pg_class where relnamespace = 'fleetledger'::regnamespace and relkind in ('r', 'p'));
end $$

-- name: lock_holders
select json_agg(json_build_array(l.virtualtransaction, coalesce(l.pid::text, 'none: it is prepared')))
from pg_locks l join pg_class c on c.oid = l.relation
where l.database = (select oid from pg_database where datname = current_database())
  and c.relnamespace = 'fleetledger'::regnamespace and l.granted and l.mode <> 'SIReadLock'
  and l.pid is distinct from pg_backend_pid()

-- name: attempt
-- An error releases the locks that were taken since the savepoint at once.
savepoint attempt;
set local statement_timeout = {limit};
do {body};
commit

-- name: lock_and_run
declare
    wanted pg_class;
    deadline timestamptz := clock_timestamp() + make_interval(secs => {seconds});
    wait_ms integer;
begin
    for wanted in
        select c.* from unnest({relations}::text[]) with ordinality r (name, place)
        join pg_class c on c.relnamespace = 'fleetledger'::regnamespace and c.relname = r.name
        order by place
    loop
        wait_ms := 1;
        loop
            begin
                perform set_config('lock_timeout', wait_ms::text, true);
                -- This changes nothing. LOCK TABLE would lock a view's tables too, out of turn.
                execute format('alter table %I owner to %s', wanted.relname, wanted.relowner::regrole);
                exit;
            exception when lock_not_available then
                wait_ms := 1000 * extract(epoch from deadline - clock_timestamp());
                -- It is no use waiting for somebody who is waiting for us.
                if wait_ms < 1 or exists (
                    select from pg_locks where relation = wanted.oid and granted
                      and pg_backend_pid() = any (pg_blocking_pids(pid))
                ) then
                    raise lock_not_available using table = wanted.relname;
                end if;
            end;
        end loop;
    end loop;
    -- An earlier try may have looked at pg_stat_activity, which stands still from then on.
    perform pg_stat_clear_snapshot();
    perform set_config('lock_timeout', ceil(1000 * {seconds})::text, true);
    execute {script};
end

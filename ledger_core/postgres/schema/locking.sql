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
    relation text;
    deadline timestamptz := clock_timestamp() + make_interval(secs => {seconds});
begin
    foreach relation in array {relations}::text[] loop
        perform set_config('lock_timeout', greatest(
            1, ceil(1000 * extract(epoch from deadline - clock_timestamp())))::text, true);
        begin
            -- This changes nothing. LOCK TABLE would lock a view's tables too, out of turn.
            execute format('alter table %I owner to %s', relation, (
                select relowner::regrole from pg_class
                where relnamespace = 'fleetledger'::regnamespace and relname = relation));
        exception when lock_not_available then
            raise lock_not_available using table = relation;
        end;
    end loop;
    -- An earlier try may have looked at pg_stat_activity, which stands still from then on.
    perform pg_stat_clear_snapshot();
    execute {script};
end

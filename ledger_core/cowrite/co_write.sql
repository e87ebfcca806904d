-- What a co-write runs on its caller's connection, whose search path may be anything.

-- name: open_savepoint
savepoint fleetledger_co_write;
select pg_catalog.json_build_array(
    pg_catalog.current_setting('transaction_isolation'),
    pg_catalog.current_setting('transaction_read_only')::boolean,
    (select rolsuper or rolbypassrls from pg_catalog.pg_roles where rolname = current_user),
    pg_catalog.pg_current_xact_id_if_assigned()::text)

-- name: keep_savepoint
release savepoint fleetledger_co_write

-- name: undo_savepoint
rollback to savepoint fleetledger_co_write;
release savepoint fleetledger_co_write

-- name: swap_settings
-- Sets them until the transaction ends, and gives their former values. OFFSET 0 has each one read
-- before it is set.
select pg_catalog.json_object_agg(key, former) from (
    select key, former, pg_catalog.set_config(key, value, true) from (
        select key, value, pg_catalog.current_setting(key, true) as former
        from pg_catalog.json_each_text(%(settings)s::pg_catalog.json) offset 0
    ) as found
) as swapped

-- name: decide_now
-- Our deferred checks need the tenant, which is gone by the caller's commit. By name, because the
-- caller's own deferred constraints must go on waiting.
set constraints fleetledger.decided_at_commit immediate;
set constraints fleetledger.decided_at_commit deferred;
select pg_catalog.to_json(pg_catalog.pg_current_xact_id()::text)

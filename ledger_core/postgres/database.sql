-- name: facts
select json_build_array(pg_catalog.current_setting('fsync')::boolean, pg_backend_pid())

-- name: begin_reading
begin isolation level repeatable read read only

-- name: begin_writing
-- Never "read write", which would override a database that was made read-only on purpose.
begin isolation level read committed

-- name: enter_tenant
select set_config('fleetledger.tenant', coalesce(%(tenant)s, 'all'), true),
    case when pg_catalog.current_setting('synchronous_commit') in ('off', 'local')
        then set_config('synchronous_commit', 'on', true) end,
    -- The primary's address may lead to a lagging standby. There, this raises read_only_sql_transaction.
    case when pg_is_in_recovery() then pg_current_xact_id() end

-- name: enter_tenant_on_standby
select set_config('fleetledger.tenant', coalesce(%(tenant)s, 'all'), true)

-- name: new_mark
-- See standby.py. One caller at a time clears old marks, so that none waits for another.
-- The commit must not wait for a synchronous standby, which may be down.
with old as (
    delete from standby_marks where id = any(array(
        select id from standby_marks where time < now() - interval '1 minute'))
      and (select pg_try_advisory_xact_lock(hashtext('fleetledger marks'), 0))
)
insert into standby_marks default values
returning to_json(id), set_config('synchronous_commit', 'local', true)

-- name: discard_plans
discard plans

-- name: check_in_time
select refuse('in_time', 'the deadline passed before the commit')
where clock_timestamp() > now() + make_interval(secs => %(seconds)s)

-- name: commit
commit

-- name: is_read_only
-- Asking for the tenant fails if this release may not serve the schema.
select to_json(pg_catalog.current_setting('transaction_read_only')::boolean), current_tenant()

-- name: become_login
-- Only the login role may signal its own sessions.
set local role none

-- name: end_frozen_writers
select count(pg_terminate_backend(pid)) from pg_stat_activity
where usename = session_user and datname = current_database() and starts_with(application_name, 'fleetledger')
  and state = 'active' and wait_event_type = 'Client' and query_start < now() - interval '5 s'
  and (backend_xid is not null
    or pid in (select pid from pg_locks where locktype = 'advisory' and granted))

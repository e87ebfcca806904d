-- name: has_mark
-- A logical copy would get marks too, but it need not have every table.
select pg_is_in_recovery() from standby_marks where id = %(mark)s::uuid

-- For SQLite, not PostgreSQL: the scratch file in which stored rows meet the history behind them.

-- name: create
create table steps (
    check_name text, tenant_id integer, key blob, time integer, line_id integer,
    transaction_id integer, document blob)

-- name: add
insert into steps values (?, ?, ?, ?, ?, ?, ?)

-- name: in_order
-- A stored row has no time, so it sorts first.
select tenant_id, key, time, line_id, transaction_id, document from steps where check_name = ?
order by tenant_id, key, time, line_id, transaction_id

-- name: keys
select distinct key from steps where check_name = ?

-- name: transactions
select postings(%(ids)s::bigint[])

-- name: page
-- `size` adds up the memos before each one. A memo that is past the page's budget is left unread.
select json_agg(
    json_build_array(id, micros(time), case when size < %(bytes)s::bigint then memo end, note)
    order by time desc, id desc)
from (
    select t.*, coalesce(sum(octet_length(memo)) over (
        order by t.time desc, id desc rows between unbounded preceding and 1 preceding), 0) as size
    from (
        (select transaction_id from action_index
         where %(token_id)s::bigint = 0 and (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s)
           and (time, transaction_id) < (moment(%(time)s::bigint), %(id)s::bigint)
         order by time desc, transaction_id desc limit %(limit)s::integer)
        union all
        (select transaction_id from action_index
         where token_id > 0
           and (token_id, owner_id, tenant_id) = (%(token_id)s, %(owner_id)s, %(tenant)s)
           and (time, transaction_id) < (moment(%(time)s), %(id)s)
         order by time desc, transaction_id desc limit %(limit)s)
    ) listed, lateral (
        select id, time, memo, note from transactions where id = transaction_id offset 0) t
) page

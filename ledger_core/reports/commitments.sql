-- name: holds
-- A hold that schema version 1 wrote has no owner in its row, and ends within 30 days.
select json_agg(line_document(line_id) order by expire_time, line_id) from (
    (select expire_time, line_id from holds
     where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s) and owner_id <> ''
       and (expire_time, line_id) > ((select moment(%(time)s)), %(id)s::bigint)
     order by expire_time, line_id limit %(limit)s::integer)
    union all
    (select expire_time, line_id from (
        select * from holds where owner_id = '' and tenant_id = %(tenant)s offset 0) old
     where (expire_time, line_id) > (moment(%(time)s), %(id)s)
       and (select owner_id from line_fields(line_body(line_id))) = %(owner_id)s)
    order by expire_time, line_id limit %(limit)s
) page

-- name: subscriptions
-- A buyer's keys are one range. Another buyer's may share it, though seldom.
select json_agg(json_build_array(document, line_document(line_id)) order by key) from (
    select * from subscription_documents
    where key > %(after)s::uuid and key <= %(last)s::uuid
      and (select owner_id from line_fields(line_body(line_id))) = %(owner_id)s
    order by key limit %(limit)s::integer
) page

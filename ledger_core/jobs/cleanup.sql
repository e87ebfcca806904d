-- name: remove_ended
-- Cuts the tables into parts of at most so many pages, and does one. Gives its number and their count.
select json_build_array(part, parts)
from (
    select mod(%(part)s::bigint, parts) as part, parts from (
        select 1 + greatest(page_count('allowances'), page_count('dead_grants'), page_count('tokens'))
            / %(pages)s::integer as parts
    ) sized
) chosen, remove_ended(
    part, parts, now() - %(grants_kept)s::bigint * interval '1 microsecond',
    now() - %(tokens_kept)s::bigint * interval '1 microsecond')

-- Each wallet as it is now.
select users.id as owner_id, upper(balance.key) as currency, balance.value::bigint as amount
from users, jsonb_each_text(wallet) balance

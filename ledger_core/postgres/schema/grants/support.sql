-- The log of actions, and what support's tokens need.
grant insert on action_index to {role};
grant insert, update on daily_credits to {role};
grant insert, update, delete on token_uses to {role};
grant insert, delete on owner_allowances to {role};
grant update, delete on upgrade_walks to {role};

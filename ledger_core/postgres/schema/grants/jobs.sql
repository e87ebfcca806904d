-- The worker removes these rows once they have outlived their use.
grant delete on dead_grants, tokens, scopes to {role};

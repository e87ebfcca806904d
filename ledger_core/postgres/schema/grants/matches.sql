grant insert on token_requests, token_codes to {role};

"""The pages. Ids may hold any character, so they travel in the query and never in the path."""

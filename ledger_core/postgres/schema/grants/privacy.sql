-- The serving role cannot write free text. It can only have `erase_texts` remove what these cover.
grant insert, update on erasures to {role};
grant execute on function erase_texts to {role};

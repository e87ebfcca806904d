-- What no writer may change of the catalogue and of the items' history.

create or replace trigger append_only before update or delete or truncate on items
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on item_history
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on offers
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on stocks
    for each statement execute function refuse_edit();

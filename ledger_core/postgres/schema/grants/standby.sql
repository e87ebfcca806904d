grant select, insert, delete on standby_marks to {role};

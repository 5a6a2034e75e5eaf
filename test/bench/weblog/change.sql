-- One row in 200 is updated and another deleted, all over the table.
UPDATE hits SET isrefresh = 1 - isrefresh, title = title || '!' WHERE watchid % 200 = 0;
DELETE FROM hits WHERE watchid % 200 = 1;

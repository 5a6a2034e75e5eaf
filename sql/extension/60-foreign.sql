
CREATE FUNCTION holo.import_table(name text, server text, path text) RETURNS regclass
    AS 'MODULE_PATHNAME', 'holo_sql_import_table' LANGUAGE C STRICT;


CREATE FUNCTION holo.verify(regclass)
    RETURNS TABLE (relation regclass, structure text, segment uuid, block bigint, object text,
                   problem text)
    AS 'MODULE_PATHNAME', 'holo_sql_verify' LANGUAGE C STRICT ROWS 1;


-- Plans call it where a subquery that should give one value has several rows.
CREATE FUNCTION holo.refuse_several_rows(bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'holo_sql_refuse_several_rows' LANGUAGE C IMMUTABLE PARALLEL SAFE;

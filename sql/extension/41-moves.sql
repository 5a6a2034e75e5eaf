
CREATE PROCEDURE holo.move_to_cold(relation regclass, server text)
    AS 'MODULE_PATHNAME', 'holo_sql_move_to_cold' LANGUAGE C;
CREATE PROCEDURE holo.move_to_hot(relation regclass)
    AS 'MODULE_PATHNAME', 'holo_sql_move_to_hot' LANGUAGE C;

CREATE FUNCTION holo.adopt_cold() RETURNS integer
    AS 'MODULE_PATHNAME', 'holo_sql_adopt_cold' LANGUAGE C;
REVOKE EXECUTE ON FUNCTION holo.adopt_cold FROM PUBLIC;

CREATE VIEW holo.activity AS
    SELECT pid, relid::regclass AS relation,
           CASE param20 WHEN 101 THEN 'move to cold' WHEN 102 THEN 'move to hot' END AS activity,
           param3 AS rows_done, param19 AS rows_total, param1 AS bytes_done
    FROM pg_stat_get_progress_info('COPY')
    WHERE param20 IN (101, 102)
      AND datid = (SELECT oid FROM pg_database WHERE datname = current_database());
GRANT SELECT ON holo.activity TO PUBLIC;

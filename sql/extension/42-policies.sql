
CREATE TABLE holo.cold_policies (
    relation regclass PRIMARY KEY,
    server uuid NOT NULL,
    role regrole NOT NULL,
    older_than interval NOT NULL
) USING heap;

CREATE TABLE holo.partition_policies (
    relation regclass PRIMARY KEY,
    every interval NOT NULL,
    keep interval,
    time_zone text NOT NULL
) USING heap;

SELECT pg_extension_config_dump('holo.cold_policies',
                                'WHERE relation::oid IN (SELECT oid FROM pg_class)');
SELECT pg_extension_config_dump('holo.partition_policies',
                                'WHERE relation::oid IN (SELECT oid FROM pg_class)');
GRANT SELECT ON holo.cold_policies, holo.partition_policies TO PUBLIC;

CREATE FUNCTION holo.set_cold_policy(relation regclass, server text, older_than interval)
    RETURNS void AS 'MODULE_PATHNAME', 'holo_sql_set_cold_policy' LANGUAGE C;
CREATE FUNCTION holo.set_partition_policy(relation regclass, every interval,
                                          keep interval DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'holo_sql_set_partition_policy' LANGUAGE C;
CREATE FUNCTION holo.drop_cold_policy(relation regclass)
    RETURNS boolean AS 'MODULE_PATHNAME', 'holo_sql_drop_cold_policy' LANGUAGE C;
CREATE FUNCTION holo.drop_partition_policy(relation regclass)
    RETURNS boolean AS 'MODULE_PATHNAME', 'holo_sql_drop_partition_policy' LANGUAGE C;

-- This period and the next three, or the next minute's. Days and months go by the local calendar,
-- weeks begin on Monday, and shorter periods have one length even when the clocks change.
CREATE FUNCTION holo.coming_periods(every interval)
    RETURNS TABLE (starts timestamptz, ends timestamptz, label text)
    LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
    WITH unit AS (
        SELECT (extract(year FROM every) * 12 + extract(month FROM every))::integer AS months,
               every = date_trunc('day', every) AS is_days
    ), this AS (
        SELECT CASE
            WHEN months > 0 THEN date_trunc('month', now()) - make_interval(months =>
                (extract(year FROM now()) * 12 + extract(month FROM now()) - 1)::integer % months)
            WHEN is_days THEN date_bin(every, localtimestamp, '2001-01-01')::timestamptz
            ELSE date_bin(every, now(), '2001-01-01'::text::timestamptz)
        END AS start,
        CASE WHEN months > 0 THEN 'YYYY_MM' WHEN is_days THEN 'YYYY_MM_DD'
             WHEN every >= '1 minute' THEN 'YYYY_MM_DD_HH24MI' ELSE 'YYYY_MM_DD_HH24MISS'
        END AS pattern
        FROM unit
    )
    SELECT start + n * every, start + (n + 1) * every, to_char(start + n * every, pattern)
    FROM this, generate_series(0, greatest(3, ceil(60 / extract(epoch FROM every))::integer)) n;
END;

-- Forgets what has been dropped. Returns whether the workers still have anything to look after.
CREATE FUNCTION holo.prune_cold_catalogs() RETURNS boolean LANGUAGE sql AS $$
    DELETE FROM holo.cold_homes WHERE relation NOT IN (SELECT relation FROM holo.live_homes);
    DELETE FROM holo.cold_erasures WHERE relation NOT IN (SELECT relation FROM holo.cold_homes);
    DELETE FROM holo.partition_policies
        WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);
    WITH servers AS (
        SELECT id FROM holo.cold_servers
    ), policies AS (
        DELETE FROM holo.cold_policies
        WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation) OR server NOT IN (TABLE servers)
    ), folders AS (
        DELETE FROM holo.cold_folders WHERE server NOT IN (TABLE servers)
    )
    DELETE FROM holo.cold_garbage WHERE server NOT IN (TABLE servers);
    SELECT EXISTS (TABLE holo.cold_homes) OR EXISTS (TABLE holo.cold_folders) OR
           EXISTS (TABLE holo.cold_policies) OR EXISTS (TABLE holo.partition_policies);
$$;
REVOKE EXECUTE ON FUNCTION holo.prune_cold_catalogs FROM PUBLIC;

-- What used a dropped role's mapping passes to the table's owner, if that may use the server.
CREATE FUNCTION holo.replace_dropped_roles() RETURNS void LANGUAGE sql AS $$
    WITH heirs AS NOT MATERIALIZED (
        SELECT c.oid, relowner, s.id FROM pg_class c, holo.cold_servers s
        WHERE has_server_privilege(relowner, s.name, 'USAGE')
    ), policies AS (
        UPDATE holo.cold_policies SET role = relowner FROM heirs
        WHERE oid = relation AND id = server AND role::oid NOT IN (SELECT oid FROM pg_roles)
    )
    UPDATE holo.cold_homes SET role = relowner FROM heirs
    WHERE oid = relation AND id = server AND role::oid NOT IN (SELECT oid FROM pg_roles);
    UPDATE holo.cold_folders f SET role = h.role FROM holo.cold_homes h
    WHERE (f.server, f.folder) = (h.server, h.folder) AND f.role <> h.role
        AND f.role::oid NOT IN (SELECT oid FROM pg_roles);
$$;
REVOKE EXECUTE ON FUNCTION holo.replace_dropped_roles FROM PUBLIC;

CREATE FUNCTION holo.wake_cold_upkeep() RETURNS trigger
    AS 'MODULE_PATHNAME', 'holo_sql_wake_cold_upkeep' LANGUAGE C;
CREATE TRIGGER wake AFTER INSERT ON holo.cold_homes EXECUTE FUNCTION holo.wake_cold_upkeep();
CREATE TRIGGER wake AFTER INSERT ON holo.cold_policies EXECUTE FUNCTION holo.wake_cold_upkeep();
CREATE TRIGGER wake AFTER INSERT ON holo.partition_policies
    EXECUTE FUNCTION holo.wake_cold_upkeep();
CREATE TRIGGER wake AFTER INSERT ON holo.cold_folders
    FOR EACH ROW EXECUTE FUNCTION holo.wake_cold_upkeep();

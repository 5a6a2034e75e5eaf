-- A table of many shapes, over several segments and a memtable, with deleted and updated rows.
\set ECHO none
CREATE FUNCTION mix(i int, salt int, n int) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN ((hashint8(i * 64::bigint + salt) & 2147483647) % n);
CALL on_both('CREATE TABLE t (
    id int, run bigint, few smallint, many int, wide bigint, flag bool, half float8, small real,
    price numeric(12, 2), mixed numeric, day date, at timestamptz, span interval, city text,
    word text COLLATE "C", code char(4), uid uuid, doc jsonb) USING holo');
INSERT INTO twin.t
    SELECT i, i / 7 * 1000000007::bigint, (mix(i, 1, 9) - 4)::smallint,
           nullif(mix(i, 2, 3000) - 1000, 7), nullif(hashint8extended(mix(i, 3, 120000), 1), 0),
           nullif(mix(i, 4, 3), 2) = 1, nullif(mix(i, 5, 400), 3) / 2.0 - 50, mix(i, 6, 16) / 4.0,
           nullif(mix(i, 7, 50000), 9) / 100.0,
           CASE mix(i, 8, 500) WHEN 0 THEN 1e30 + i WHEN 1 THEN NULL WHEN 2 THEN 1e-40 * i
                ELSE trim_scale(mix(i, 9, 2000) / 8.0) END,
           date '2024-01-01' + i / 2000, timestamptz '2024-01-01 00:00 UTC' + i * interval '7 s',
           mix(i, 10, 90) * interval '1 min', nullif('city ' || mix(i, 11, 40), 'city 5'),
           CASE WHEN mix(i, 12, 4) = 0 THEN '' ELSE 'слово-' || mix(i, 13, 90000) END,
           repeat(chr(97 + mix(i, 14, 5)), mix(i, 15, 4)), md5(mix(i, 16, 700)::text)::uuid,
           jsonb_build_object('k', mix(i, 17, 5))
    FROM generate_series(1, 150000) i;
INSERT INTO col.t SELECT * FROM twin.t WHERE id <= 60000;
DO 'BEGIN PERFORM holo.flush(''col.t''); END';
INSERT INTO col.t SELECT * FROM twin.t WHERE id > 60000 AND id <= 110000;
DO 'BEGIN PERFORM holo.flush(''col.t''); END';
INSERT INTO col.t SELECT * FROM twin.t WHERE id > 110000 AND id <= 145000;
DO 'BEGIN PERFORM holo.flush(''col.t''); END';
INSERT INTO col.t SELECT * FROM twin.t WHERE id > 145000;
CALL on_both('DELETE FROM t WHERE id % 101 = 0 OR id BETWEEN 4000 AND 8200');
CALL on_both('UPDATE t SET many = many + 1, city = ''moved'' WHERE id % 97 = 0');
CALL on_both('ALTER TABLE t ADD late int DEFAULT 9');
CALL on_both('UPDATE t SET late = NULL WHERE id % 1009 = 0');
\set ECHO all

# A move keeps concurrent writes, and hides nothing from an older snapshot, even if it converts.

setup
{
    DO $$ BEGIN
        EXECUTE format('CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint %L)',
                       'file://' || current_setting('data_directory') || '/lake');
    END $$;
    CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
    CREATE TABLE h (id int PRIMARY KEY, n int) USING heap;
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 1000) i;
    INSERT INTO h TABLE t;
}
teardown { DROP TABLE t, h; DROP SERVER lake; }

session mover
step cold { CALL holo.move_to_cold('t', 'lake'); }
step hot { CALL holo.move_to_hot('t'); }
step convert { CALL holo.move_to_cold('h', 'lake'); }
step compact { SELECT holo.compact('t'); }
step tiers { SELECT sum(rows) FROM holo.segments WHERE object IS NOT NULL; }
step m_begin { BEGIN; }
step m_commit { COMMIT; }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step read { SELECT (SELECT (count(*), sum(n)) FROM t) AS t, (SELECT (count(*), sum(n)) FROM h) AS h; }
step declare { BEGIN; DECLARE c CURSOR FOR SELECT id FROM t; MOVE 10 IN c; }
step fetch { MOVE 988 IN c; FETCH ALL FROM c; }
step finish { END; }

session writer
step w_begin { BEGIN; }
step write
{
    DELETE FROM t WHERE id <= 10; UPDATE t SET n = 1 WHERE id > 990; INSERT INTO t VALUES (0, 100);
    DELETE FROM h WHERE id <= 10; UPDATE h SET n = 1 WHERE id > 990; INSERT INTO h VALUES (0, 100);
}
step w_commit { COMMIT; }
step upsert { INSERT INTO t VALUES (5, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }

session rival
step r_upsert { INSERT INTO t VALUES (5, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }

permutation compact snapshot write cold convert tiers read finish read
permutation compact w_begin write cold tiers read w_commit read compact tiers
permutation compact m_begin cold write read m_commit read hot read
permutation compact declare cold fetch finish
permutation cold declare write compact hot fetch finish
permutation cold w_begin upsert r_upsert w_commit read

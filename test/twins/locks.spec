# Which row locks and writes conflict, and what a writer finds once it has waited.
# Heap has 10 waits and 4 errors.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int);
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 8) i;
}
setup { CALL place(); }
teardown { DROP TABLE t; }

session a
setup { BEGIN; }
step hold_each
{
    SELECT FROM t WHERE id = 1 FOR KEY SHARE;
    SELECT FROM t WHERE id = 2 FOR SHARE;
    SELECT FROM t WHERE id = 3 FOR NO KEY UPDATE;
    SELECT FROM t WHERE id = 4 FOR UPDATE;
    UPDATE t SET n = 1 WHERE id = 5;
    UPDATE t SET id = 16 WHERE id = 6;
    DELETE FROM t WHERE id = 7;
}
step update_twice { UPDATE t SET n = n + 1 WHERE id = 1; UPDATE t SET n = n + 1 WHERE id = 1; }
step delete { DELETE FROM t WHERE id = 1; }
step upsert { INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session b
step skip_key_share { SELECT id FROM t ORDER BY id FOR KEY SHARE SKIP LOCKED; }
step skip_share { SELECT id FROM t ORDER BY id FOR SHARE SKIP LOCKED; }
step skip_no_key { SELECT id FROM t ORDER BY id FOR NO KEY UPDATE SKIP LOCKED; }
step skip_exclusive { SELECT id FROM t ORDER BY id FOR UPDATE SKIP LOCKED; }
step nowait { SELECT FROM t WHERE id = 1 FOR UPDATE NOWAIT; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_lock { SELECT * FROM t WHERE id = 1 FOR SHARE; }
step b_update { UPDATE t SET n = n + 10 WHERE id = 1 RETURNING *; }
step b_stale { DELETE FROM t WHERE id = 1 AND n = 0; }
step b_upsert { INSERT INTO t VALUES (1, 50) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }
step b_ignore { INSERT INTO t VALUES (1, 50) ON CONFLICT DO NOTHING; }
step b_merge
{
    MERGE INTO t USING (VALUES (1)) v (i) ON id = i WHEN MATCHED AND n = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET n = -n WHEN NOT MATCHED THEN INSERT VALUES (i, 70);
}
step b_end { END; }

session upkeep
step compact { CALL compact(); }
step freeze { VACUUM FREEZE t; }
step show { SELECT * FROM t WHERE id = 1; }

permutation hold_each skip_key_share skip_share skip_no_key skip_exclusive nowait commit
permutation hold_each compact freeze skip_key_share skip_share skip_no_key skip_exclusive commit

permutation update_twice b_lock compact commit
permutation update_twice b_update compact commit show
permutation update_twice b_stale commit show
permutation update_twice b_stale rollback compact show
permutation update_twice b_merge commit show
permutation delete b_merge commit show
permutation delete b_upsert commit show
permutation upsert b_upsert commit show
permutation upsert b_ignore commit show

permutation repeatable update_twice commit compact b_update b_end
permutation repeatable delete commit compact b_update b_end
permutation repeatable upsert b_ignore commit b_end

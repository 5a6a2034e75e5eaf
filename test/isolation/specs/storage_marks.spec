# Other sessions meet the marks of a DELETE of flushed rows, and it meets their work.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 5) i;
}
setup { SELECT holo.flush('t'); }
setup { VACUUM t; }
teardown { DROP TABLE t; }

session a
setup { BEGIN; }
step a_delete { DELETE FROM t WHERE id < 5; }
step a_update { UPDATE t SET n = 1 WHERE id IN (2, 3); UPDATE t SET id = 30 WHERE id = 3; }
step a_share { SELECT id FROM t WHERE id = 3 FOR KEY SHARE; }
step a_delete_last { DELETE FROM t WHERE id = 4; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET enable_seqscan = off; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_delete { DELETE FROM t WHERE id < 10 AND id > 1; }
step b_update { UPDATE t SET n = n + 10 WHERE id = 2 RETURNING *; }
step b_upsert { INSERT INTO t VALUES (2, 100) ON CONFLICT (id) DO UPDATE SET n = t.n + 1 RETURNING *; }
step b_skip { SELECT * FROM t ORDER BY id FOR UPDATE SKIP LOCKED; }
step b_nowait { SELECT * FROM t FOR KEY SHARE NOWAIT; }
step b_keys { SELECT id FROM t WHERE id > 0 ORDER BY id; }
step b_commit { COMMIT; }

session c
step c_update { UPDATE t SET n = n * 2 WHERE id = 2 RETURNING *; }
step c_index { CREATE INDEX ON t (n); }

session upkeep
step compact { SELECT holo.compact('t'); }
step vacuum { VACUUM (FREEZE) t; }
step show { SELECT * FROM t ORDER BY id; }

permutation a_delete b_skip b_nowait b_keys a_commit b_keys
permutation a_delete b_delete compact a_commit compact show
permutation a_delete b_delete vacuum a_rollback vacuum show
permutation a_delete b_upsert a_commit show
permutation a_delete b_upsert a_rollback show

# Those who wait keep their order.
permutation a_delete b_update c_update a_rollback show

# It waits at a row that has an anchor and tests it again, and marks no later row meanwhile.
permutation a_update b_delete a_commit show
permutation a_share b_delete a_delete_last a_commit show

# An older snapshot keeps the rows, through upkeep and in a new index, and cannot change them.
permutation b_snapshot a_delete a_commit compact vacuum c_index b_keys b_update show b_commit
permutation b_snapshot a_delete a_commit b_delete b_commit compact vacuum b_keys

# VACUUM sets no visibility bit under a mark.
permutation a_delete vacuum a_commit b_keys

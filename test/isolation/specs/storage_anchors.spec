# Writers meet on flushed rows, while flush and compaction run between their steps.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
    CREATE TABLE child (id int REFERENCES t) USING holo;
    INSERT INTO t VALUES (1, 0), (2, 0);
}
setup { SELECT holo.flush('t'); }
teardown { DROP TABLE child, t; }

session a
setup { BEGIN; }
step a_update { UPDATE t SET n = n + 1 WHERE id = 1; }
step a_delete { DELETE FROM t WHERE id = 1; }
step a_upsert { INSERT INTO t VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }
step a_share { SELECT * FROM t WHERE id = 1 FOR SHARE; }
step a_refer { INSERT INTO child VALUES (1); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_update { UPDATE t SET n = n + 10 WHERE id = 1 RETURNING *; }
step b_delete { DELETE FROM t WHERE id = 1; }
step b_insert { INSERT INTO t VALUES (1, 100); }
step b_upsert { INSERT INTO t VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }
step b_skip { SELECT * FROM t ORDER BY id FOR UPDATE SKIP LOCKED; }
step b_nowait { SELECT * FROM t FOR UPDATE NOWAIT; }

session upkeep
step compact { SELECT holo.compact('t'); }
step vacuum { VACUUM t; }
step show { SELECT * FROM t ORDER BY id; }

permutation a_update b_update compact a_commit compact show
permutation a_update b_update a_rollback show
permutation a_delete b_update compact a_commit show
permutation a_delete b_insert compact a_commit compact show
permutation a_delete b_insert a_rollback show
permutation a_upsert b_upsert a_commit show

# A lock outlasts upkeep, which removes only idle anchors.
permutation a_share compact vacuum b_skip b_nowait b_update a_commit

# A foreign key's lock lets an update of other columns through.
permutation a_refer compact b_update b_delete a_commit show

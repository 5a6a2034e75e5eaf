# At READ COMMITTED, a statement that waited for a row runs its plan again on the new version. Each
# kind of holo node must take part in that.

setup
{
    CREATE TABLE w (id int, v int) USING holo;
    CREATE TABLE o (id int, k int) USING holo;
    INSERT INTO w SELECT i, i FROM generate_series(1, 4) i;
    INSERT INTO o SELECT i, i % 5 FROM generate_series(1, 22) i;
}
setup { DO 'BEGIN PERFORM holo.flush(''w''), holo.flush(''o''); END'; }
teardown { DROP TABLE w, o; }

session first
setup { BEGIN; }
step change { UPDATE w SET v = v + 10 WHERE id = 1; }
step commit { COMMIT; }

session second
step joined { UPDATE w SET v = v + o.k FROM o WHERE o.id = w.id AND w.id = 1 RETURNING w.*; }
step subplan { UPDATE w SET v = (SELECT id FROM o WHERE id = w.v + 1 LIMIT 1) WHERE id = 1 RETURNING *; }
step counted { UPDATE w SET v = (SELECT count(*) FROM o WHERE o.id <= w.v) WHERE id = 1 RETURNING *; }
step ranked { UPDATE w SET v = -v WHERE id IN (SELECT id FROM o ORDER BY id LIMIT 1) RETURNING *; }
step filtered { SELECT id, v + 1 AS next FROM w WHERE v < 3 FOR UPDATE; }
step locked { SELECT w, o FROM w JOIN o USING (id) WHERE id = 1 FOR UPDATE OF w; }

permutation change joined commit
permutation change subplan commit
permutation change counted commit
permutation change ranked commit
permutation change filtered commit
permutation change locked commit

# VACUUM and autovacuum freeze all that holds an xid or multixact, and report as on heap.
use strict;
use warnings;
use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('vacuum', q{
    holo.enable_upkeep = off
    autovacuum = off
    autovacuum_naptime = 1s
    log_autovacuum_min_duration = 0
    autovacuum_freeze_max_age = 2000000000
    autovacuum_multixact_freeze_max_age = 2000000000
    vacuum_failsafe_age = 2100000000
    vacuum_multixact_failsafe_age = 2100000000
});
$node->sql('ALTER DATABASE template0 ALLOW_CONNECTIONS true');

my @tables = qw(empty open flushed anchored loaded toasted);
$node->sql("CREATE TABLE $_ (id int PRIMARY KEY, note text) USING holo") for @tables;
$node->sql(q{
    ALTER TABLE toasted ALTER note SET STORAGE external;
    INSERT INTO flushed SELECT generate_series(1, 1000);
    SELECT holo.flush('flushed');
});

# Leaves xids and multixacts, committed and aborted, in every kind of place.
sub write_rows {
    my ($first) = @_;
    my $last = $first + 2999;
    my $lock_twice = 'BEGIN; SELECT FROM %1$s FOR KEY SHARE; SAVEPOINT s; %2$s; %3$s;';
    return $node->sql(join q{}, qq{
        INSERT INTO open SELECT generate_series($first, $first + 299);
        INSERT INTO anchored SELECT generate_series($first, $first + 299);
        INSERT INTO toasted VALUES ($first, repeat('x', 9000));
        SELECT holo.flush('anchored'), holo.flush('toasted');
        SELECT holo.flush('toasted');
        COPY loaded (id) FROM PROGRAM 'seq $first $last';
        BEGIN; COPY loaded (id) FROM PROGRAM 'seq -$last -$first'; ROLLBACK;
    }, map { (
        "DELETE FROM $_ WHERE id % 7 = 0; BEGIN; DELETE FROM $_ WHERE id % 7 = 1; ROLLBACK;",
        sprintf($lock_twice, "$_ WHERE id % 7 = 2", "SELECT FROM $_ WHERE id % 7 = 2 FOR UPDATE", 'COMMIT'),
        sprintf($lock_twice, "$_ WHERE id % 7 = 3", "UPDATE $_ SET note = xmin WHERE id % 7 = 3", 'COMMIT'),
        sprintf($lock_twice, "$_ WHERE id % 7 = 4", "UPDATE $_ SET note = '' WHERE id % 7 = 4", 'ROLLBACK'),
    ) } qw(open anchored loaded));
}

sub add_zeros {
    my ($folder, $number) = @_;
    my $path = sprintf '%s/%s/%04X', $node->data_dir, $folder, $number;
    return append_to_file($path, "\0" x (32 * 8192 - (-s $path // 0)));
}

# Stops the server and moves both counters on, from the oldest that any database needs.
my $position = 0;
sub jump {
    my ($millions) = @_;
    my ($oldest_xid, $oldest_multi) = split /[|]/, $node->sql(q{
        SELECT (SELECT datfrozenxid FROM pg_database ORDER BY age(datfrozenxid) DESC LIMIT 1),
               (SELECT datminmxid FROM pg_database ORDER BY mxid_age(datminmxid) DESC LIMIT 1)});
    $node->stop;
    $position += $millions * 2**20;
    my $next = $position % 2**32;
    system_or_bail('pg_resetwal', '-x', $next, '-e', int($position / 2**32), '-u', $oldest_xid,
        '-m', "$next,$oldest_multi", $node->data_dir);
    add_zeros('pg_xact', $next / 2**20);
    return add_zeros('pg_multixact/offsets', $next / 2**16);
}

sub are_young {
    my $names = join q{,}, @tables;
    return qq{SELECT max(greatest(age(relfrozenxid), mxid_age(relminmxid))) < 1000
              FROM pg_class WHERE oid = ANY ('{$names}'::regclass[])};
}

# Each turn ends with no table older than its start, so the logs of earlier xids are removed.
my $turn = 0;
sub survives {
    my ($millions, $name, $freeze) = @_;
    write_rows(++$turn * 10000);
    my $before = $node->digest(@tables);
    jump($millions);
    $freeze->();
    is($node->sql(are_young()), 't', $name);
    $node->sql('VACUUM FREEZE', $_) for qw(postgres template0 template1);
    is($node->digest(@tables), $before, 'and the rows are the same');
    return $node->is_sound('and sound');
}

survives(1500, 'VACUUM freezes', sub {
    $node->start;
    $node->sql("VACUUM $_") for @tables;
});

survives(1950, 'autovacuum comes although it is off', sub {
    $node->start;
    $node->await(are_young());
    ok($node->log_contains('automatic vacuum of table "postgres.public.anchored"'), 'it is logged');
});

# So near the limit, the server hands out no xid.
survives(2046, 'single-user mode freezes', sub {
    my $statements = join q{}, map { "VACUUM $_\n" } @tables;
    run_log(['postgres', '--single', '-D', $node->data_dir, 'postgres'],
        '<', \$statements, '>', \my $output, '2>', \my $errors);
    like($errors, qr/bypassing nonessential maintenance of table "loaded"/, 'by the failsafe');
    unlike($errors, qr/ERROR|FATAL/, 'with no error');
    $node->start;
});

is($node->sql('SELECT pg_current_xact_id()::text::bigint > 2 ^ 32'), 't', 'xids have wrapped');
write_rows(90000);
$node->sql("UPDATE $_ SET id = -id; SELECT holo.compact('$_'); VACUUM $_") for @tables;
is($node->sql('SELECT count(*) FROM flushed WHERE id < 0'), 1000, 'the oldest rows can change');

# A cursor's pin keeps VACUUM from a dead tuple, and so shows it at work.
$node->sql('INSERT INTO empty SELECT generate_series(1, 1000); DELETE FROM empty WHERE id = 2');
my ($reader, $vacuum) = map { $node->background_psql('postgres') } 1 .. 2;
$reader->query_safe('SET holo.enable_vectorized = off; BEGIN; DECLARE c CURSOR FOR TABLE empty; FETCH c');
$node->sql('BEGIN; UPDATE empty SET note = 1 WHERE id = 3; INSERT INTO empty VALUES (0); ROLLBACK');
$vacuum->query_until(qr/started/, "\\echo started\nVACUUM FREEZE empty;\n");
ok($node->await(q{SELECT relid = 'empty'::regclass AND phase = 'scanning heap' AND heap_blks_total > 1
                  FROM pg_stat_progress_vacuum}), 'VACUUM reports its progress');
$_->quit for $reader, $vacuum;
like($node->error_of('DELETE FROM empty WHERE id > 900; VACUUM VERBOSE empty'),
    qr/tuples: 100 removed, 899 remain.*"empty_pkey": 100 entries removed/s, 'and its outcome');

$node->sql(q{SELECT holo.flush('empty'); DELETE FROM empty WHERE id > 500});
$node->configure('autovacuum = on');
$node->reload;
ok($node->await(q{SELECT n_dead_tup = 0 AND n_live_tup = 499 AND last_autovacuum > last_vacuum
                  FROM pg_stat_user_tables WHERE relname = 'empty'}),
    'autovacuum comes for dead rows');
done_testing();

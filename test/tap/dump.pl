# Rows, access methods and options survive pg_dump and pg_upgrade. HOLO_OLD_POSTGRES may name an
# older installation that has holo, to upgrade from.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $old_postgres = $ENV{HOLO_OLD_POSTGRES};

sub create_tables {
    my ($node) = @_;
    $node->create_lake('lake');
    $node->create_twins('twin');
    $node->churn('twin', 1);
    $node->sql('VACUUM twin; VACUUM twin');
    $node->churn('twin', 2);
    return $node->sql(q{
        CREATE TABLE plain (id int PRIMARY KEY, gone int, "It's" text) USING holo
            WITH (fillfactor = 80, orientation = 'column',
                  clustering_key = '"It''s" desc, gone, id');
        INSERT INTO plain SELECT i, i, 'row ' || i FROM generate_series(1, 300) i;
        ALTER TABLE plain DROP gone;
        CREATE MATERIALIZED VIEW made USING holo WITH (clustering_key = 'id') AS TABLE plain;
        CREATE UNLOGGED TABLE unlogged USING holo AS TABLE plain;
        CREATE TABLE empty (id int) USING holo;

        CREATE TABLE parent (k int, a int) PARTITION BY LIST (k)
            USING holo WITH (clustering_key = 'a');
        CREATE TABLE parent_1 PARTITION OF parent FOR VALUES IN (1);
        CREATE TABLE parent_2 PARTITION OF parent FOR VALUES IN (2) USING heap;
        CREATE TABLE parent_3 PARTITION OF parent FOR VALUES IN (3);
        ALTER TABLE parent_3 RESET (clustering_key);
        INSERT INTO parent VALUES (1, 10), (2, 20), (3, 30);

        SELECT holo.flush('plain'), holo.flush('parent_1'), holo.flush('unlogged');
        ALTER TABLE plain ADD late int DEFAULT 5;
        DELETE FROM plain WHERE id = 7;
        UPDATE plain SET "It's" = 'changed' WHERE id = 8;
        REFRESH MATERIALIZED VIEW made;

        CREATE FOREIGN TABLE archive (id int, gone int, note text) SERVER lake;
        INSERT INTO archive SELECT i, i, 'row ' || i FROM generate_series(1, 300) i;
        SELECT holo.flush('archive');
        ALTER TABLE archive DROP gone, ADD late int DEFAULT 5;
        UPDATE archive SET late = 6 WHERE id = 8;

        CREATE TABLE parent_4 PARTITION OF parent FOR VALUES IN (4);
        INSERT INTO parent SELECT 4, generate_series(1, 300);
        CALL holo.move_to_cold('parent_4', 'lake');
        DELETE FROM parent WHERE k = 4 AND a % 7 = 0;

        -- Its anchor is left with a multixact.
        BEGIN; SELECT FROM plain WHERE id = 9 FOR KEY SHARE;
        SAVEPOINT s; UPDATE plain SET late = 6 WHERE id = 9; COMMIT;
    });
}

# Each table's definition and rows, and what a new partition would get. Only newer versions give a
# partitioned table an access method.
sub describe {
    my ($node, $database, $pattern) = @_;
    return $node->sql(qq{
        BEGIN;
        CREATE FUNCTION rows_of(name regclass, OUT rows text) LANGUAGE plpgsql AS
            'BEGIN EXECUTE format(''SELECT md5(array_agg(t ORDER BY t)::text) FROM %s t'', name)
                INTO rows;
            END';
        CREATE TABLE parent_new PARTITION OF parent DEFAULT;
        SELECT relname, amname, reloptions, rows_of(pg_class.oid)
        FROM pg_class LEFT JOIN pg_am ON pg_am.oid = relam AND relkind <> 'p'
        WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'm', 'f')
            AND relname LIKE '$pattern'
        ORDER BY 1;
        ROLLBACK;
    }, $database);
}

# Versions differ in initdb's default, and pg_upgrade wants both clusters alike.
sub make_node {
    my ($way, $name, $install_path) = @_;
    return HoloNode->$way($name, "autovacuum = off\nholo.enable_upkeep = off",
        install_path => $install_path, extra => ['--data-checksums']);
}

# A warning, as of a dependency loop, fails it too.
sub runs_quietly {
    my ($node, @command) = @_;
    return $node->command_checks_all(\@command, 0, [], [qr/\A\z/], "@command[0, 1]");
}

sub test_dumps {
    my ($node) = @_;
    for my $case (
        [ 'everything', '%', ['--format=custom'], [] ],
        [ 'in_parallel', '%', [ '--format=directory', '--jobs=3' ], ['--jobs=3'] ],
        [ 'some_tables', 'p%', [ '--format=custom', '--table=public.p*' ], [] ])
    {
        my ($database, $pattern, $dump_options, $restore_options) = @{$case};
        my $dump = $node->basedir . "/$database";
        $node->sql("CREATE DATABASE $database");
        $node->sql('CREATE EXTENSION holo', $database) if $pattern ne '%';
        runs_quietly($node, 'pg_dump', @{$dump_options}, '--no-sync', "--file=$dump", 'postgres');
        runs_quietly($node, 'pg_restore', "--dbname=$database", @{$restore_options}, $dump);
        is(describe($node, $database, $pattern), describe($node, 'postgres', $pattern),
            "$database came back");
        $node->is_sound('and is sound', $database);
        $node->sql("DROP DATABASE $database");
    }
    return;
}

# Returns the new cluster, which is running.
sub upgrade {
    my ($old, $mode) = @_;
    my $everything = describe($old, 'postgres', '%');
    $old->stop;
    my $new = make_node('prepare', $old->name . "_$mode");
    chdir $new->basedir or BAIL_OUT("chdir: $!");
    command_ok(
        [
            'pg_upgrade', '--no-sync', $mode eq 'link' ? '--link' : (),
            '--old-bindir=' . $old->config_data('--bindir'),
            '--new-bindir=' . $new->config_data('--bindir'),
            '--old-datadir=' . $old->data_dir, '--new-datadir=' . $new->data_dir,
            '--old-port=' . $old->port, '--new-port=' . $new->port, '--socketdir=' . $new->host
        ],
        'pg_upgrade from ' . $old->pg_version . ' to ' . $new->pg_version . " in $mode mode");
    $new->start;
    is(describe($new, 'postgres', '%'), $everything, 'everything came through');
    $new->is_sound('and is sound');
    is($new->sql('SELECT count(object) FROM holo.segments'), 2, 'cold rows stayed cold');
    $new->matches_twin('twin', 'its indexes agree');
    $new->churn('twin', 3);
    $new->sql(q{VACUUM FREEZE twin, plain; SELECT holo.compact('twin'), holo.flush('archive')});
    $new->matches_twin('twin', 'and it takes writes and upkeep');
    return $new->stop;
}

my $node = make_node('launch', 'node');
create_tables($node);
like(describe($node, 'postgres', '%'), qr/^parent_new[|]holo[|].*clustering_key=a/m,
    'new partitions inherit');
test_dumps($node);

SKIP: {
    if (!$old_postgres) {
        upgrade($node, 'copy');
        diag 'HOLO_OLD_POSTGRES is not set, so pg_upgrade stays within one version';
        skip 'no older PostgreSQL', 1;
    }
    my $old = make_node('launch', 'old', $old_postgres);
    create_tables($old);
    upgrade($old, 'copy');
    $old->start;
    upgrade($old, 'link');
}

done_testing();

# Rows, access methods and options survive pg_dump and pg_upgrade.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

sub new_node {
    my ($name) = @_;
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init;
    $node->append_conf('postgresql.conf', "shared_preload_libraries = 'holo'");
    return $node;
}

# Each table's definition and rows, and what a new partition would get.
sub describe {
    my ($node, $database, $pattern) = @_;
    return $node->safe_psql($database, qq{
        BEGIN;
        CREATE FUNCTION rows_of(name regclass, OUT rows text) LANGUAGE plpgsql AS
            'BEGIN EXECUTE format(''SELECT array_agg(t ORDER BY t) FROM %s t'', name) INTO rows;
            END';
        CREATE TABLE parent_new PARTITION OF parent DEFAULT;
        SELECT relname, amname, reloptions, rows_of(pg_class.oid)
        FROM pg_class LEFT JOIN pg_am ON pg_am.oid = relam
        WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'm')
            AND relname LIKE '$pattern'
        ORDER BY 1;
        ROLLBACK;
    });
}

my $old = new_node('old');
$old->start;
$old->safe_psql('postgres', q{
    CREATE EXTENSION holo;
    CREATE TABLE plain (id int PRIMARY KEY, gone int, "It's" text) USING holo
        WITH (fillfactor = 80, orientation = 'column', clustering_key = '"It''s" desc, gone, id');
    INSERT INTO plain SELECT i, i, 'row ' || i FROM generate_series(1, 300) i;
    ALTER TABLE plain DROP gone;
    CREATE MATERIALIZED VIEW made USING holo WITH (clustering_key = 'id') AS TABLE plain;

    CREATE TABLE parent (k int, a int) PARTITION BY LIST (k) USING holo WITH (clustering_key = 'a');
    CREATE TABLE parent_1 PARTITION OF parent FOR VALUES IN (1);
    CREATE TABLE parent_2 PARTITION OF parent FOR VALUES IN (2) USING heap;
    CREATE TABLE parent_3 PARTITION OF parent FOR VALUES IN (3);
    ALTER TABLE parent_3 RESET (clustering_key);
    INSERT INTO parent VALUES (1, 10), (2, 20), (3, 30);

    SELECT holo.flush('plain'), holo.flush('parent_1');
    DELETE FROM plain WHERE id = 7;
    UPDATE plain SET "It's" = 'changed' WHERE id = 8;
    REFRESH MATERIALIZED VIEW made;
});
my $everything = describe($old, 'postgres', '%');
like($everything, qr/^parent_new[|]holo[|].*clustering_key=a/m, 'new partitions inherit');

my $dump = $old->basedir . '/dump';
for my $case ([ 'everything', '%' ], [ 'some_tables', 'p%', '--table=public.p*' ]) {
    my ($database, $pattern, @selection) = @{$case};
    $old->safe_psql('postgres', "CREATE DATABASE $database");
    $old->safe_psql($database, 'CREATE EXTENSION holo') if @selection;
    $old->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", @selection, 'postgres' ],
        "dump $database");
    $old->command_ok([ 'pg_restore', '--exit-on-error', "--dbname=$database", $dump ],
        "restore $database");
    is(describe($old, $database, $pattern), describe($old, 'postgres', $pattern),
        "$database came back");
}
$old->stop;

my $new = new_node('new');
my $programs = $new->config_data('--bindir');
chdir $new->basedir or BAIL_OUT("chdir: $!");
command_ok(
    [
        'pg_upgrade', '--no-sync', "--old-bindir=$programs", "--new-bindir=$programs",
        '--old-datadir=' . $old->data_dir, '--new-datadir=' . $new->data_dir,
        '--old-port=' . $old->port, '--new-port=' . $new->port, '--socketdir=' . $new->host
    ],
    'pg_upgrade');
$new->start;
is(describe($new, 'postgres', '%'), $everything, 'everything came through the upgrade');

done_testing();

# Every way to dump and restore a writable foreign table keeps each row once. dump.pl has pg_upgrade.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('node', "autovacuum = off\nholo.enable_upkeep = off");
my $folder = PostgreSQL::Test::Utils::tempdir();
my $server = qq{
    CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$folder/lake');
    GRANT USAGE ON FOREIGN SERVER lake TO app;
};
my @tables = map { "app.$_" } qw(archive events heir);

$node->sql(qq{
    CREATE ROLE app LOGIN;
    CREATE ROLE reader LOGIN;
    $server;
    CREATE SCHEMA app AUTHORIZATION app;
    SET ROLE app;
    SET search_path = app;
    GRANT USAGE ON SCHEMA app TO reader;

    CREATE FOREIGN TABLE archive (id serial, gone int, note text) SERVER lake OPTIONS (path 'archive');
    INSERT INTO archive (note) SELECT md5(i::text) FROM generate_series(1, 3000) i;
    SELECT holo.flush('archive');
    ALTER TABLE archive DROP gone, ADD five int DEFAULT 5;
    DELETE FROM archive WHERE id % 10 = 0;
    UPDATE archive SET five = 6 WHERE id % 10 = 1;
    GRANT SELECT, INSERT ON archive TO reader;

    CREATE TABLE events (day int, id int) PARTITION BY LIST (day) USING holo WITH (clustering_key = 'id');
    CREATE FOREIGN TABLE events_1 PARTITION OF events FOR VALUES IN (1) SERVER lake;
    CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
    INSERT INTO events SELECT i % 2 + 1, i FROM generate_series(1, 100) i;

    -- A restore puts the column that it inherits late before its own.
    CREATE TABLE ancestor (a int);
    CREATE FOREIGN TABLE heir (own text) INHERITS (ancestor) SERVER lake;
    INSERT INTO heir VALUES (1, 'x');
    ALTER TABLE ancestor ADD late int DEFAULT 2;
});

sub rows_of {
    my ($database, @names) = @_;
    return $node->sql(
        join(q{;}, map { "SELECT count(*), sum(hashtext(to_jsonb(t)::text)) FROM $_ t" } @names),
        $database);
}

sub runs_quietly {
    my (@command) = @_;
    return $node->command_checks_all(\@command, 0, [], [qr/\A\z/], "@command[0, 1]");
}

sub dump_to {
    my ($name, @options) = @_;
    runs_quietly('pg_dump', @options, '--no-sync', "--file=$folder/$name", 'postgres');
    return "$folder/$name";
}

sub create_database {
    my ($name, $setup) = @_;
    $node->sql("CREATE DATABASE $name OWNER app");
    return $node->sql($setup // q{}, $name);
}

sub check_restored {
    my ($database, $test_name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $expected = rows_of('postgres', @tables);
    is(rows_of($database, @tables), $expected, $test_name);
    $node->sql(join(q{;}, map { "SELECT holo.compact('$_')" } @tables), $database);
    is(rows_of($database, @tables), $expected, 'and they move to the server');
    return is(
        $node->sql(q{
            SET ROLE app;
            BEGIN;
            COPY app.heir (own) FROM STDIN;
y
\.
            SELECT a, own, late FROM app.heir ORDER BY own;
            SELECT count(*) FROM pg_class WHERE relname LIKE 'archive\_holo\_%'
                AND has_table_privilege('reader', oid, 'SELECT') AND relowner = 'app'::regrole
                AND NOT has_table_privilege('reader', oid, 'INSERT');
            DROP FOREIGN TABLE app.archive, app.heir, app.events_1;
            SELECT count(*) FROM pg_class WHERE relname ~ '_holo_[0-9a-f]{12}$';
            ROLLBACK;
        }, $database),
        "1|x|2\n|y|2\n1\n0", 'and each table has its one companion');
}

my $companion = $node->sql(q{SELECT oid::regclass FROM pg_class WHERE relname ~ '^heir_holo_' AND relkind = 'r'});
my %grants = (
    foreign => 'GRANT SELECT ON app.heir TO reader; REVOKE SELECT ON app.heir FROM reader',
    companion => "GRANT SELECT ON $companion TO reader");
$node->pgbench('--no-vacuum --client=4 --transactions=100',
    0, [qr{400/400}], [qr/\A\z/], 'grants on both halves at once, as in a parallel restore', \%grants);

my $whole = dump_to('whole', '--format=directory', '--jobs=2');
create_database('whole');
runs_quietly('pg_restore', '--jobs=3', '--dbname=whole', $whole);
check_restored('whole', 'a parallel restore keeps the rows');
runs_quietly('pg_restore', '--clean', '--if-exists', '--dbname=whole', $whole);
check_restored('whole', 'so does one over them, with --clean');

my $own = dump_to('own', '--username=app', '--format=custom', '--schema=app', '--inserts');
create_database('own', "CREATE EXTENSION holo; $server");
runs_quietly('pg_restore', '--username=app', '--single-transaction', '--dbname=own', $own);
check_restored('own', 'their owner can dump and restore them');

my $named = dump_to('named', '--format=custom', '--table=app.archive*');
create_database('named', "CREATE EXTENSION holo; $server; CREATE SCHEMA app");
runs_quietly('pg_restore', '--no-table-access-method', '--dbname=named', $named);
is(rows_of('named', 'app.archive'), rows_of('postgres', 'app.archive'), 'a pattern takes both');

$node->sql('DROP FOREIGN TABLE app.archive', 'named');
my $alone = dump_to('alone', '--format=custom', '--table=app.archive', '--include-foreign-data=lake');
runs_quietly('pg_restore', '--dbname=named', $alone);
is(rows_of('named', 'app.archive'), rows_of('postgres', 'app.archive'),
    'the foreign table alone can bring its rows');
$node->command_fails_like([ 'pg_dump', '--include-foreign-data=lake', "--file=$folder/twice", 'postgres' ],
    qr/rows of foreign table "\w+" twice/, 'but not beside its companion');

$node->has_clean_log(qr/twice|another copy of this database/);
done_testing();

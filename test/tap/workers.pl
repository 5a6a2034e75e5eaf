# Background workers flush every database's tables with no set-up, and get in nobody's way.
use strict;
use warnings;
use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->prepare('workers', "holo.upkeep_delay = 10ms\nautovacuum = off");
$node->start;

sub configure {
    my ($setting, $value) = @_;
    $node->safe_psql('postgres', "ALTER SYSTEM SET $setting = '$value'");
    $node->reload;
    return $node->poll_query_until('postgres', "SHOW $setting", $value);
}

sub create_database {
    my ($database) = @_;
    $node->safe_psql('postgres', "CREATE DATABASE $database OWNER someone");
    return $node->safe_psql($database, 'CREATE EXTENSION holo');
}

# Makes a table with enough in its memtable to be worth flushing.
sub fill {
    my ($database, $table, $options) = @_;
    $options //= '';
    return $node->safe_psql($database, qq{
        SET ROLE someone;
        CREATE TABLE IF NOT EXISTS $table (id int, hash text, document json) USING holo $options;
        INSERT INTO $table SELECT i, md5(i::text), to_json(i) FROM generate_series(1, 10000) i;
    });
}

sub has_segments {
    my ($table) = @_;
    return "SELECT segments > 0 FROM holo.tables WHERE relation = '$table'::regclass";
}

sub gets_flushed {
    my ($database, $table, $name) = @_;
    return ok($node->poll_query_until($database, has_segments($table)), $name);
}

sub await_workers {
    my ($condition) = @_;
    return $node->poll_query_until('postgres',
        "SELECT $condition FROM pg_stat_activity WHERE backend_type = 'holo worker'");
}

sub await_slow_workers {
    my ($count) = @_;
    return await_workers(
        "count(*) FILTER (WHERE wait_event = 'Extension' AND query LIKE '%public.slow') = $count");
}

sub await_log {
    my ($pattern, $name) = @_;
    return ok($node->wait_for_log($pattern), $name);
}

$node->safe_psql('postgres', 'CREATE ROLE someone');
create_database($_) for qw(one two three paused);
$node->safe_psql('postgres', 'ALTER DATABASE paused SET holo.enable_upkeep = off');
$node->safe_psql('postgres', 'ALTER DATABASE two SET default_transaction_isolation = serializable');

# A table that no worker can sort, since its key's comparison fails.
$node->safe_psql('one', q{
    CREATE FUNCTION compare(json, json) RETURNS int LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'compared as %', current_user; END $$;
    CREATE FUNCTION never(json, json) RETURNS boolean LANGUAGE sql AS 'SELECT false';
    CREATE OPERATOR < (LEFTARG = json, RIGHTARG = json, FUNCTION = never);
    CREATE OPERATOR = (LEFTARG = json, RIGHTARG = json, FUNCTION = never);
    CREATE OPERATOR > (LEFTARG = json, RIGHTARG = json, FUNCTION = never);
    CREATE OPERATOR CLASS failing DEFAULT FOR TYPE json USING btree
        AS OPERATOR 1 <, OPERATOR 3 =, OPERATOR 5 >, FUNCTION 1 compare(json, json);
});
fill('one', 'broken', q{WITH (clustering_key = 'document')});
fill('one', 'opted_out', 'WITH (autovacuum_enabled = false)');
fill($_, 't') for qw(paused one two three);
$node->safe_psql('one',
    'CREATE TABLE converted AS TABLE t; ALTER TABLE converted SET ACCESS METHOD holo');

gets_flushed($_, 't', "database $_ is served") for qw(one two three);
is($node->safe_psql('one', 'SELECT count(*), sum(id) FROM t'), '10000|50005000',
    'every row is there');
gets_flushed('one', 'converted', 'a converted table is served');
is($node->safe_psql('one', has_segments('opted_out')), 'f', 'a table can opt out');
is($node->safe_psql('paused', has_segments('t')), 'f', 'and so can a database');
await_log(qr/ERROR:  compared as someone/, "a table's code runs as its owner");
await_log(qr/holo upkeep of table public[.]broken/, 'an error names its table');
$node->safe_psql('one', 'ALTER TABLE opted_out RESET (autovacuum_enabled)');
$node->safe_psql('one', 'ALTER TABLE broken RESET (clustering_key)');
gets_flushed('one', 'opted_out', 'a table can opt in again');
gets_flushed('one', 'broken', 'a table that failed is retried');
my $end_of_errors = -s $node->logfile;

my $session = $node->background_psql('one');
$session->query_safe('CREATE TEMP TABLE private USING holo AS TABLE t');
configure('holo.enable_upkeep', 'off');
$node->safe_psql('postgres', 'ALTER DATABASE paused RESET holo.enable_upkeep');
configure('holo.enable_upkeep', 'on');
gets_flushed('paused', 't', 'upkeep catches up after a pause');
is($session->query_safe(has_segments('private')), 'f', 'a temporary table is left alone');
$session->quit;

$node->sql(q{
    CREATE TABLE emptied USING holo AS SELECT generate_series(1, 100000) AS id;
    DELETE FROM emptied WHERE id > 10;
}, 'two');
ok($node->await(q{SELECT pg_relation_size('emptied') < 200000}, 'two'),
    'upkeep gives back the space of deleted rows');
is($node->sql('SELECT sum(id) FROM emptied', 'two'), 55, 'and keeps the others');
$node->sql('DROP TABLE emptied', 'two');

# At this rate a worker would hold its table for minutes.
configure('holo.upkeep_rate', '1kB');
fill('three', 'slow');
$node->stop('immediate');
$node->start;
ok(await_slow_workers(1), 'work from before a crash is found, and its writes are spread');
is($node->safe_psql('three', 'BEGIN; LOCK slow; SELECT count(*) FROM slow; COMMIT'),
    10000, 'a worker yields a lock');
await_slow_workers(1);
ok($node->stop('smart'), 'it makes way for shutdown');
$node->start;

await_slow_workers(1);
is($node->psql('postgres', 'CREATE DATABASE copied TEMPLATE three OWNER someone'), 0,
    'it makes way for CREATE DATABASE');
ok(await_slow_workers(2), 'the copy is served too');
is($node->psql('postgres', 'SET ROLE someone; DROP DATABASE copied WITH (FORCE)'), 0,
    "it makes way for an owner's forced DROP DATABASE");
$node->safe_psql('postgres', 'CREATE DATABASE kept TEMPLATE three');
await_slow_workers(2);
is($node->psql('postgres', 'DROP DATABASE three'), 0, 'and for a plain one');

my $launcher = "FROM pg_stat_activity WHERE backend_type = 'holo launcher'";
my $ended =
  $node->safe_psql('postgres', "SELECT pid, pg_terminate_backend(pid) $launcher") =~ s/[|].*//r;
configure('holo.upkeep_rate', '0');
gets_flushed('kept', 'slow', 'interrupted work is finished');
ok($node->poll_query_until('postgres', "SELECT pid <> $ended $launcher"), 'the launcher returns');

ok(await_workers('count(*) = 0'), 'no worker stays on an idle server');
unlike(slurp_file($node->logfile, $end_of_errors), qr/ERROR|WARNING|PANIC/, 'nothing else failed');

done_testing();

# The workers' part of the cold tier: policies, merging, erasure, and copies of a database.
use strict;
use warnings;

use File::Find;
use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $lake = PostgreSQL::Test::Utils::tempdir();
my $node = HoloNode->launch('main', q{
    holo.upkeep_delay = 10ms
    autovacuum = off
    hot_standby_feedback = on
}, allows_streaming => 1);
$node->sql(qq{
    CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$lake', keep_deleted '0');
    CREATE VIEW tiers AS
        SELECT relation::text, count(DISTINCT object) AS objects, sum(dead_rows) AS dead,
               coalesce(sum(rows) FILTER (WHERE object IS NOT NULL), 0) AS cold
        FROM holo.segments GROUP BY 1;
});

# The files under the lake whose paths match.
sub objects {
    my ($pattern) = @_;
    my @paths;
    find(sub { push @paths, $File::Find::name if -f && $File::Find::name =~ $pattern }, $lake);
    my @sorted = sort @paths;
    return @sorted;
}

sub eventually {
    my ($condition, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    for (1 .. 50 * $PostgreSQL::Test::Utils::timeout_default) {
        last if $condition->();
        usleep(20_000);
    }
    return ok($condition->(), $name);
}

sub objects_in_use {
    my ($server, $table) = @_;
    return map { "$lake/$_" } split /\n/, $server->sql(
        "SELECT DISTINCT object FROM holo.segments WHERE relation = '$table'::regclass");
}

# Calls a function, and waits for what should follow.

sub settle {
    my ($server, $call, $condition, $database) = @_;
    $server->sql("SELECT $call", $database);
    return $server->await($condition, $database);
}

sub erase {
    my ($server, $condition) = @_;
    return $server->sql("DELETE FROM people WHERE $condition; SELECT holo.compact('people')");
}

# Returns once a whole round has begun and ended.
sub let_round_pass {
    my ($server, $database) = @_;
    for (1 .. 3) {
        my $now = $server->sql('SELECT now()');
        $server->await("SELECT bool_and(listed_at > '$now') FROM holo.cold_folders", $database)
          or BAIL_OUT('the workers have stopped');
    }
    return;
}

# Partitions age, heap ones too, and expire.
$node->sql(q{
    CREATE TABLE events (at timestamptz, id int, PRIMARY KEY (at, id)) PARTITION BY RANGE (at) USING holo;
    CREATE TABLE ancient PARTITION OF events FOR VALUES FROM (MINVALUE) TO (current_date - 400);
    CREATE TABLE old PARTITION OF events FOR VALUES FROM (current_date - 400) TO (current_date - 100);
    CREATE TABLE older_heap PARTITION OF events
        FOR VALUES FROM (current_date - 100) TO (current_date - 40) USING heap;
    CREATE TABLE recent PARTITION OF events FOR VALUES FROM (current_date - 40) TO (current_date);
    SELECT holo.set_partition_policy('events', every => '1 day');
    INSERT INTO events SELECT current_date + 2 - i % 500, i FROM generate_series(1, 5000) i;
    SELECT holo.set_cold_policy('events', 'lake', older_than => '30 days');
});
my $events = $node->digest('events');
ok($node->await(q{
    SELECT string_agg(relation::text, ' ' ORDER BY relation::text) = 'ancient events old older_heap'
    FROM holo.cold_tables WHERE metadata_location IS NOT NULL
}), 'old partitions are moved and exported');
is($node->digest('events'), $events, 'with their rows');
$node->sql(q{SELECT holo.flush('events')});
my @ancient = objects_in_use($node, 'ancient');
$node->sql(q{SELECT holo.set_partition_policy('events', '1 day', keep => '1 year')});
ok($node->await(q{SELECT to_regclass('ancient') IS NULL AND to_regclass('old') IS NOT NULL}),
    'a partition that has wholly expired is dropped');
eventually(sub { !grep { -e } @ancient }, 'and so are its objects');

$node->sql(q{
    CREATE TABLE ticks (at timestamp) PARTITION BY RANGE (at);
    SELECT holo.set_partition_policy('ticks', '1 minute');
    DO $$ BEGIN
        EXECUTE (SELECT 'DROP TABLE ' || string_agg(inhrelid::regclass::text, ', ')
                 FROM pg_inherits WHERE inhparent = 'ticks'::regclass);
    END $$;
});
ok($node->await(q{SELECT count(*) >= 4 FROM pg_inherits WHERE inhparent = 'ticks'::regclass}),
    'the workers create partitions ahead');
$node->sql('DROP TABLE ticks');

# An unpartitioned table's old rows, though they share a segment with new ones.
$node->sql(q{
    CREATE TABLE log (id int PRIMARY KEY, day date) USING holo WITH (clustering_key = 'day');
    INSERT INTO log SELECT i, current_date - i % 2 * 100 FROM generate_series(1, 2000) i;
    SELECT holo.set_cold_policy('log', 'lake', '30 days');
});
ok(settle($node, q{holo.flush('log')}, q{SELECT cold = 1000 FROM tiers WHERE relation = 'log'}), 'old segments are moved');
$node->sql('DELETE FROM log WHERE id <= 10');
ok(settle($node, q{holo.compact('log')}, q{SELECT cold = 995 AND dead = 0 FROM tiers WHERE relation = 'log'}),
    'compaction keeps each row in its tier');

# Small objects are merged, and deleted rows leave every object.
$node->sql(q{
    CREATE TABLE people (id int PRIMARY KEY, name text) USING holo;
    INSERT INTO people SELECT i, md5(i::text) FROM generate_series(1, 1000) i;
    CALL holo.move_to_cold('people', 'lake');
});
$node->sql("INSERT INTO people VALUES (-$_, 'late'); SELECT holo.flush('people')") for 1 .. 6;
ok(settle($node, q{holo.flush('people')},
        q{SELECT objects < 4 AND cold = 1006 FROM tiers WHERE relation = 'people'}),
    'small objects are merged');
$node->sql('DELETE FROM people WHERE id % 2 = 0');
ok(settle($node, q{holo.flush('people')}, q{SELECT cold < 510 FROM tiers WHERE relation = 'people'}),
    'deletes are folded in');
my @before_erasure = objects(qr{/people-.*/data/});
erase($node, 'id = 7 OR id < 0');
eventually(sub { !grep { -e } @before_erasure }, 'no object from before an erasure stays');
is_deeply([ objects(qr{/people-.*/data/}) ], [ objects_in_use($node, 'people') ], 'only its successor');

# What a compaction must leave for an older snapshot goes afterwards, be it one row or all.
for my $condition ('n = 1', 'true') {
    $node->sql(q{
        CREATE TABLE watched USING holo AS SELECT generate_series(1, 100) n;
        CALL holo.move_to_cold('watched', 'lake');
    });
    my ($object) = objects_in_use($node, 'watched');
    my $reader = $node->background_psql('postgres');
    $reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    $node->sql("DELETE FROM watched WHERE $condition; SELECT holo.compact('watched')");
    let_round_pass($node);
    is($reader->query_safe('SELECT sum(n) FROM watched'), '5050', "an older snapshot has $condition");
    $reader->quit;
    eventually(sub { !-e $object }, 'and then that is erased');
    $node->sql('DROP TABLE watched');
}

# Two servers may have one bucket.
$node->sql(qq{
    CREATE SERVER same FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$lake', keep_deleted '0');
    CREATE TABLE shared USING holo AS SELECT generate_series(1, 100) n;
    CALL holo.move_to_cold('shared', 'lake');
    CALL holo.move_to_cold('shared', 'same');
});
let_round_pass($node);
my $metadata =
  $node->sql(q{SELECT metadata_location FROM holo.cold_tables WHERE relation = 'shared'::regclass});
ok(-e $metadata =~ s{^file://}{}r, q{a server's clean-up leaves another's objects});

# A conversion gives way to queries.
$node->sql(q{
    CREATE TABLE busy (day date) PARTITION BY RANGE (day);
    CREATE TABLE busy_heap PARTITION OF busy FOR VALUES FROM (MINVALUE) TO ('2000-01-01');
});
my $report = $node->background_psql('postgres');
$report->query_safe('BEGIN; SELECT count(*) FROM busy');
$node->sql(q{SELECT holo.set_cold_policy('busy', 'lake', '1 day')});
let_round_pass($node);
$report->quit;
ok($node->await(q{SELECT count(*) = 1 FROM holo.cold_tables WHERE relation = 'busy'::regclass}),
    'a heap partition moves once nobody reads it');

$node->sql('SET client_min_messages = error; CREATE PUBLICATION everything FOR ALL TABLES');
my $published_at = $node->sql('SELECT now()');
ok($node->await("SELECT bool_and(listed_at > '$published_at') FROM holo.cold_folders"),
    'a publication of all tables does not stop the workers');
$node->sql('DROP PUBLICATION everything');

# The owner takes a dropped role's place.
$node->sql(q{
    CREATE ROLE leaver;
    GRANT USAGE ON FOREIGN SERVER lake TO leaver;
    CREATE TABLE inherited (day date) USING holo WITH (clustering_key = 'day');
    ALTER TABLE inherited OWNER TO leaver;
    SET ROLE leaver;
    CALL holo.move_to_cold('inherited', 'lake');
    SELECT holo.set_cold_policy('inherited', 'lake', '1 day');
    RESET ROLE;
    REASSIGN OWNED BY leaver TO CURRENT_USER;
    DROP OWNED BY leaver;
    DROP ROLE leaver;
});
ok($node->await(q{
    SELECT bool_and(role = current_user::regrole) FROM (
        SELECT role FROM holo.cold_homes UNION SELECT role FROM holo.cold_policies
        UNION SELECT role FROM holo.cold_folders) roles
}), q{a dropped role's tables pass to their owner});

# Until keep_deleted has passed, and whoever else's they are, objects stay.
$node->sql(q{ALTER SERVER lake OPTIONS (SET keep_deleted '1 day')});
my @kept = objects_in_use($node, 'people');
my $stranger = $kept[0] =~ s{[^/]*$}{someone-else.parquet}r;
append_to_file($stranger, 'data');
erase($node, 'id = 9');
$node->poll_query_until('postgres',
    q{WITH due AS (UPDATE holo.cold_folders SET listed_by = NULL) SELECT count(*) > 0
      FROM holo.cold_garbage WHERE key LIKE '%/data/%'});
ok(-e $kept[0], 'an unused object waits for keep_deleted');
$node->sql(q{ALTER SERVER lake OPTIONS (SET keep_deleted '0')});
eventually(sub { !-e $kept[0] }, 'and then goes');
ok(-e $stranger, 'an object that holo did not write stays');
unlink $stranger or BAIL_OUT("cannot remove $stranger");

# A move that is rolled back is undone.
$node->sql(q{
    CREATE TABLE undone USING holo AS SELECT generate_series(1, 100) n;
    BEGIN; CALL holo.move_to_cold('undone', 'lake'); ROLLBACK;
});
ok($node->await(q{SELECT cold = 0 FROM tiers WHERE relation = 'undone'}), 'a rollback brings rows back');
is($node->sql('SELECT sum(n) FROM undone'), '5050', 'all of them');
eventually(sub { !objects(qr{/undone-}) }, 'and its objects are deleted');

my @tables = qw(events log people);
my $rows = $node->digest(@tables);
let_round_pass($node);
my @originals = objects(qr{/data/});

# Dump and restore.
my $dump = $node->basedir . '/dump';
$node->sql('CREATE DATABASE restored');
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'pg_dump runs');
$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'restored', $dump ], 'pg_restore runs');
is($node->sql(join(q{;}, map { "SELECT count(*), sum(hashtext(t::text)) FROM $_ t" } @tables), 'restored'),
    $rows, 'a restore has every row');
ok(settle($node, q{holo.flush('people')}, q{SELECT cold = 498 FROM tiers WHERE relation = 'people'},
        'restored'), 'and its tables turn cold again');
$node->sql('DROP TABLE events, log, people', 'restored');
let_round_pass($node, 'restored');
is_deeply([ grep { !-e } @originals ], [], 'it deletes none of the original objects');
$node->sql('DROP DATABASE restored WITH (FORCE)');

# A standby reads cold rows. Once promoted, it is another copy.
my $standby = $node->launch_standby('standby');
$node->wait_for_catchup($standby);
is($standby->digest(@tables), $rows, 'a standby reads cold rows');
$node->is_sound('all is sound');
$node->has_clean_log(qr/another copy of this database|wal_level/);
my @people = objects_in_use($node, 'people');
$node->stop;
$standby->promote;
erase($standby, 'id = 11');
like($standby->error_of(q{SELECT holo.compact('people')}),
    qr/holo\.adopt_cold/, 'a promoted standby says that it deletes no older object');
let_round_pass($standby);
ok(-e $people[0], 'and does not');
is($standby->sql('SELECT holo.adopt_cold()'), '1', 'until it adopts them');
eventually(sub { !-e $people[0] }, 'and then does');
is($standby->sql('SELECT count(name) FROM people'), '497', 'but not those in use');

done_testing();

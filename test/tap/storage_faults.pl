# A full disk, damaged pages, prepared transactions, logical decoding and background upkeep.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('node');
$node->init(extra => ['--wal-segsize=1']);
$node->append_conf(
    'postgresql.conf', q{
    shared_preload_libraries = 'holo'
    log_statement = none
    log_min_messages = fatal
    max_prepared_transactions = 2
    autovacuum = off
    holo.enable_upkeep = off
});
$node->start;

sub sql { return $node->safe_psql('postgres', $_[0]); }

sub error_of
{
    $node->psql('postgres', $_[0], stderr => \my $error);
    return $error;
}

sql(q{
    CREATE EXTENSION holo;
    CREATE TABLE t (id int, noise text) USING holo;
    INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 90000) i;
});
my $digest = 'SELECT count(*), sum(hashtext(t::text)) FROM t';
my $rows = sql($digest);

# The backend's files may grow by only a little, so each statement fails at some point of its work.
sub fails_when_full
{
    my ($statement, $room) = @_;
    my $limit = sql("SELECT pg_relation_size('t')") + $room;
    like(
        error_of(
            qq{SELECT pg_backend_pid() AS pid \\gset
            \\setenv BACKEND :pid
            \\! prlimit --pid \$BACKEND --fsize=$limit
            $statement}),
        qr/could not extend file/,
        "$statement fails with $room bytes of room");
    is(sql($digest), $rows, 'and leaves the rows as they were');
}

fails_when_full("SELECT holo.flush('t')", $_) for 0, 100_000;
fails_when_full('INSERT INTO t TABLE t', 50_000);
sql("SELECT holo.compact('t')");
my $size = sql("SELECT pg_relation_size('t')");
fails_when_full('DELETE FROM t', $_) for 0, 8192, 16384, 200_000;
fails_when_full('UPDATE t SET id = 0', 300_000);
fails_when_full(q{COPY t (noise) FROM PROGRAM 'seq 400000 | shuf'}, 100_000);
sql("SELECT holo.compact('t')");
is(sql($digest), $rows, 'compaction then succeeds');
is(sql("SELECT pg_relation_size('t')"), $size, 'and gives back what the failures left');

# The limit is past the size of a WAL file, so that only the table's file meets it.
sql('CREATE TABLE loaded (noise text) USING holo; INSERT INTO loaded VALUES (1)');
my $errors = error_of(
    q{SELECT pg_backend_pid() AS pid \gset
    \setenv BACKEND :pid
    \! prlimit --pid $BACKEND --fsize=20000000
    \set ON_ERROR_STOP off
    COPY loaded FROM PROGRAM 'head --bytes=30000000 /dev/urandom | base64';
    VACUUM loaded;
    SELECT holo.compact('loaded')});
is(scalar(() = $errors =~ /ERROR/g), 1, 'on a disk that a load has filled, upkeep still works');
cmp_ok(sql("SELECT pg_relation_size('loaded')"), '<', 1_000_000, 'and gives the space back');

# Wherever a cancel lands, the rows stay and the next attempt succeeds.
for my $milliseconds (map { int(1.5**$_) } 1 .. 14) {
    sql('UPDATE t SET noise = noise WHERE id % 20 = 0');
    error_of("SET statement_timeout = $milliseconds; SELECT holo.compact('t')");
}
is(sql($digest), $rows, 'cancelled compactions leave the rows as they were');
sql("SELECT holo.compact('t')");
is(sql($digest), $rows, 'and so does the one that finishes');
cmp_ok(sql("SELECT pg_relation_size('t')"), '<', $size * 1.2, 'which gives their space back');

sql(q{
    CREATE UNLOGGED TABLE unlogged USING holo AS SELECT 1 AS n;
    SELECT holo.flush('unlogged');
    BEGIN;
    DELETE FROM t WHERE id = 1;
    PREPARE TRANSACTION 'delete';
    SELECT holo.compact('t');
});
$node->stop('immediate');
$node->start;
is(sql($digest), $rows, 'a prepared delete does not show after a crash');
like(error_of('SELECT FROM t WHERE id = 1 FOR UPDATE NOWAIT'), qr/could not obtain lock/,
    'but holds its lock');
is(sql("COMMIT PREPARED 'delete'; SELECT min(id) FROM t"), 2, 'and shows once committed');
is(sql('INSERT INTO unlogged VALUES (2); TABLE unlogged'), 2, 'a crash empties an unlogged table');

# The background workers do it all unasked.
sql(q{
    CREATE TABLE busy USING holo AS SELECT generate_series(1, 100000) AS id;
    ALTER SYSTEM SET holo.enable_upkeep = on;
    SELECT pg_reload_conf();
    DELETE FROM busy WHERE id > 10;
});
ok($node->poll_query_until('postgres', "SELECT pg_relation_size('busy') < 200000"),
    'upkeep gives back the space of deleted rows');
is(sql('SELECT sum(id) FROM busy'), 55, 'and keeps the others');

$node->append_conf('postgresql.conf', "wal_level = logical\nmax_wal_senders = 1");
sql(q{
    CREATE TABLE keyed (id int PRIMARY KEY, n int) USING holo;
    CREATE TABLE whole (id int, wide text) USING holo;
    INSERT INTO keyed VALUES (1, 1), (2, 2);
    INSERT INTO whole SELECT 1, string_agg(md5(i::text), '') FROM generate_series(1, 1000) i;
    SELECT holo.compact('keyed'), holo.compact('whole');
    SELECT FROM whole FOR SHARE;
    ALTER TABLE whole REPLICA IDENTITY FULL;
});
$node->restart;
my $wide = sql('SELECT wide FROM whole');
sql(q{
    SELECT pg_create_logical_replication_slot('slot', 'test_decoding');
    UPDATE keyed SET id = 3 WHERE id = 1;
    DELETE FROM keyed WHERE id = 2;
    SELECT holo.compact('keyed');
    BEGIN; DELETE FROM whole; ROLLBACK;
    VACUUM whole;
    DELETE FROM whole;
    COPY keyed FROM PROGRAM 'echo 4,4' (FORMAT csv);
});
is( sql(q{SELECT data FROM pg_logical_slot_get_changes('slot', NULL, NULL) WHERE data ^@ 'table'}),
    join("\n",
        'table public.keyed: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:3 n[integer]:1',
        'table public.keyed: DELETE: id[integer]:2',
        "table public.whole: DELETE: id[integer]:1 wide[text]:'$wide'",
        'table public.keyed: INSERT: id[integer]:4 n[integer]:4'),
    'logical decoding sees changes to flushed rows, and nothing of upkeep');

is( sql(q{
    INSERT INTO whole SELECT 2, string_agg(md5(i::text), '') FROM generate_series(1, 1000) i;
    BEGIN; SELECT FROM holo.compact('whole'); UPDATE whole SET id = 3; ROLLBACK;
    BEGIN; ALTER TABLE whole ADD n int8 DEFAULT 1; UPDATE whole SET id = 4; ROLLBACK;
    UPDATE whole SET id = id + 3 RETURNING id, length(wide);
}),
    '5|32000',
    'a wide row can be changed after its anchor has outlived rollbacks');

sql("SELECT holo.compact('t')");
my $path = $node->data_dir . '/' . sql("SELECT pg_relation_filepath('t')");
$node->stop;
open my $file, '+<:raw', $path or die "$path: $!";
my $middle = int((-s $path) / 8192 / 2);
for my $block ($middle .. $middle + 20) {
    seek $file, $block * 8192 + 24, 0;
    read $file, my $kind, 2;
    next if unpack('S', $kind) != 3;    # only the pages of blobs
    seek $file, $block * 8192 + 4000, 0;
    print $file 'damage';
}
close $file;
$node->start;
like(
    error_of("SET holo.enable_vectorized = $_; $digest"),
    qr/damaged (segment page|manifest) in block \d+ of holo table "t"|invalid page in block/,
    "a damaged page is an error with the engine $_") for qw(on off);

done_testing();

# PyIceberg and DuckDB read the rows that PostgreSQL has, whatever was done to a cold table.
use strict;
use warnings;
use HoloNode;
use HoloS3;
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

my $s3 = HoloS3->start;
my $node = HoloNode->launch('main', 'holo.enable_upkeep = off', allows_streaming => 1);
$node->sql($s3->server_sql('lake', object_size => '64kB'));

# No partition has its parent's column numbers.
$node->sql(q{
    CREATE TABLE events (gone int, id int PRIMARY KEY, note text, price numeric(7, 2))
        PARTITION BY RANGE (id);
    ALTER TABLE events DROP gone;
    CREATE TABLE first PARTITION OF events FOR VALUES FROM (0) TO (1000) USING holo;
    CREATE TABLE later (price numeric(7, 2), note text, id int NOT NULL) PARTITION BY RANGE (id);
    CREATE TABLE second (note text, id int NOT NULL, price numeric(7, 2)) USING holo;
    ALTER TABLE later ATTACH PARTITION second FOR VALUES FROM (1000) TO (2000);
    CREATE TABLE third PARTITION OF later FOR VALUES FROM (2000) TO (3000) USING holo;
    ALTER TABLE events ATTACH PARTITION later FOR VALUES FROM (1000) TO (3000);
    CREATE TABLE hot PARTITION OF events DEFAULT;
    INSERT INTO events SELECT i, nullif('é' || i % 7, 'é0'), i / 8.0 - 99
        FROM generate_series(0, 3100, 3) i;
});

sub report {
    my ($relation, $columns) = @_;
    return $node->sql("SELECT $columns FROM holo.cold_tables WHERE relation = '$relation'::regclass");
}

# Older snapshots stay readable until keep_deleted has passed, so one Python reads them all.
my @states;

sub note_state {
    my ($name, $relation, $condition) = @_;
    $relation //= 'events';
    $condition //= 'id < 3000';
    push @states, {
        name => $name,
        location => report($relation, 'metadata_location'),
        rows => $node->sql(qq{
            SELECT string_agg(json_strip_nulls(row_to_json(t))::text, E'\\n' ORDER BY id)
            FROM $relation t WHERE $condition}),
    };
    is(report($relation, 'unexported_rows, lag'), '0|00:00:00', "$name: there is no lag");
    return;
}

sub change {
    my ($name, $sql) = @_;
    $node->sql("$sql; SELECT holo.flush(t) FROM unnest('{first,later}'::regclass[]) t");
    return note_state($name);
}

$node->sql(q{CALL holo.move_to_cold('first', 'lake'); CALL holo.move_to_cold('later', 'lake')});
note_state('moved');
is( $node->sql('SELECT relation, server, objects, cold_rows, cold_bytes > 0 FROM holo.cold_tables'
          . ' ORDER BY relation::text'),
    "events|lake|3|1000|t\nfirst|lake|1|334|t\nlater|lake|2|666|t\nsecond|lake|1|333|t\n"
      . 'third|lake|1|333|t',
    'the view has cold tables and their parents');
is( $s3->duckdb(qq{
        SELECT count(*), sum(id), count(note), max(note), sum(price)
        FROM read_parquet('s3://$s3->{bucket}/holo/**/data/*.parquet', union_by_name = true)}),
    $node->sql(
        'SELECT count(*), sum(id), count(note), max(note), sum(price) FROM events WHERE id < 3000'),
    'DuckDB reads the files');

$s3->requests;
$node->sql(q{SELECT holo.flush('first')});
is(scalar(grep { $_->{method} ne 'GET' } $s3->requests), 0, 'with no change, nothing is written');

$node->sql(q{DELETE FROM events WHERE id IN (0, 999, 1500); UPDATE events SET note = 'x' WHERE id = 3});
is(report('events', q{unexported_rows, lag > '0'}), '4|t', 'changes show as lag');
is(report('third', 'unexported_rows, lag'), '0|00:00:00', 'but not in other partitions');
change('updated', 'SELECT');
change('a row changed partition', 'UPDATE events SET id = 2999 WHERE id = 6');
change('deleted again', 'DELETE FROM events WHERE id % 50 = 0');

my $location = report('events', 'metadata_location');
$node->sql(q{BEGIN; DELETE FROM first WHERE id < 100; SELECT holo.flush('first'); ROLLBACK});
is(report('events', 'metadata_location'), $location, 'a rollback leaves the pointer');
change('rolled back', 'SELECT');

# This snapshot keeps new versions in the memtable.
$node->sql(q{
    SET default_transaction_isolation = 'repeatable read';
    BEGIN; SELECT count(*) FROM hot; UPDATE events SET price = -price WHERE id % 9 = 0;
    INSERT INTO events VALUES (1, 'new', 1); SELECT holo.flush('first'); COMMIT;
});
note_state('unflushed versions');

change('added a column', 'ALTER TABLE events ADD day date; UPDATE events SET day = $$2020-02-29$$ WHERE id = 9');
$node->sql(q{ALTER TABLE events ADD size smallint DEFAULT 7; SELECT holo.flush('first')});
note_state('a default that only one partition has stored');
change('renamed', 'ALTER TABLE events RENAME note TO "a ""note"""');
change('widened', 'ALTER TABLE events ALTER price TYPE numeric(20, 2)');
change('dropped, and added again', 'ALTER TABLE events DROP day; ALTER TABLE events ADD day int');
change('retyped', 'ALTER TABLE events ALTER size TYPE text');
$node->sql(q{DELETE FROM events WHERE id % 4 = 0; SELECT holo.compact('first'), holo.compact('later')});
note_state('compacted');
my $compacted = $#states;
change('truncated', 'TRUNCATE second');

$node->sql(q{ALTER TABLE later DETACH PARTITION third; SELECT holo.flush('third')});
note_state('detached', 'third');
change('without that partition', 'SELECT');
change('attached', 'ALTER TABLE later ATTACH PARTITION third FOR VALUES FROM (2000) TO (3000)');

# Of an object with several row groups, some come to have no rows.
$node->sql(q{
    CREATE TABLE loads (id int) USING holo;
    INSERT INTO loads SELECT generate_series(1, 131072 + 500);
    CALL holo.move_to_cold('loads', 'lake');
    DELETE FROM loads WHERE id <= 131072 OR id % 100 = 0;
    VACUUM loads;
    SELECT holo.flush('loads');
});
note_state('an empty row group', 'loads', 'true');

$node->sql(q{CREATE ROLE reader LOGIN; GRANT SELECT ON later TO reader});
my $visible = 'SET ROLE reader; SELECT string_agg(relation::text, $$,$$) FROM holo.cold_tables;'
  . q{SELECT count(*) FROM holo.iceberg_tables; SELECT count(*) FROM holo.cold_report('first', 'later')};
is($node->sql($visible), "later\n0\n0", 'a role sees only what it may read');
$node->sql('ALTER TABLE later ENABLE ROW LEVEL SECURITY');
is($node->sql($visible), "\n0\n0", 'nor that, under row security');

my $uri = sprintf 'postgresql+psycopg2://@/postgres?host=%s&port=%d&options=-csearch_path%%3Dholo',
  $node->host, $node->port;
my $read = decode_json($s3->python(<<'PYTHON', $uri, map { $_->{location} } @states));
import json, sys
from decimal import Decimal
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

def text_of(value: object) -> str:
    if isinstance(value, (int, Decimal)):
        return str(value)
    return json.dumps(str(value), ensure_ascii=False)

def describe(table: StaticTable) -> dict:
    rows = sorted(table.scan().to_arrow().to_pylist(), key=lambda row: row["id"])
    lines = [",".join(f"{json.dumps(name)}:{text_of(value)}"
                      for name, value in row.items() if value is not None) for row in rows]
    return {"rows": "\n".join("{" + line + "}" for line in lines),
            "uuid": str(table.metadata.table_uuid),
            "sequence": table.metadata.last_sequence_number,
            "deletes": table.current_snapshot().summary["total-delete-files"]}

tables = [StaticTable.from_metadata(location, properties) for location in sys.argv[2:]]
catalog = SqlCatalog("lake", uri=sys.argv[1], init_catalog_tables="false", **properties)
print(json.dumps({
    "states": [describe(table) for table in tables],
    "files": [len(tables[0].scan(condition).plan_files())
              for condition in ("id = 1500", "price < -98.50", "note > 'ê'", "note is null")],
    "names": sorted(name for space in catalog.list_namespaces()
                    for _, name in catalog.list_tables(space)),
    "location": catalog.load_table("public.events").metadata_location}))
PYTHON

for my $index (0 .. $#states) {
    utf8::encode(my $rows = $read->{states}[$index]{rows});
    is($rows, $states[$index]{rows}, "$states[$index]{name}: PyIceberg reads the same rows");
}
my @history = @{ $read->{states} }[ 0 .. $compacted ];
is(scalar(grep { $_->{uuid} ne $history[0]{uuid} } @history), 0, 'the table keeps its uuid');
is(scalar(grep { $history[$_]{sequence} < $history[ $_ - 1 ]{sequence} } 1 .. $#history),
    0, 'sequence numbers never fall');
is($history[1]{deletes}, 2, 'deletes are delete files');
is($history[-1]{deletes}, 0, 'of which compaction leaves none');
is_deeply($read->{files}, [ 1, 1, 0, 3 ], 'bounds prune files');
is_deeply($read->{names}, [qw(events loads)], 'the SQL catalog lists the tables');
is($read->{location}, report('events', 'metadata_location'), 'and loads them');

my $standby = $node->launch_standby('standby');
is($standby->sql('SELECT * FROM holo.cold_tables ORDER BY 1'),
    $node->sql('SELECT * FROM holo.cold_tables ORDER BY 1'), 'a standby has the same view');

my %before = map { $_ => $s3->get($_) } grep { /metadata/ } $s3->list('holo/');
$standby->promote;
$standby->sql(q{DELETE FROM loads WHERE id % 2 = 0; SELECT holo.flush('loads')});
my $copied = $standby->sql(q{SELECT metadata_location FROM holo.iceberg_tables WHERE table_name = 'loads'});
ok(!exists $before{ $copied =~ s{^s3://[^/]+/}{}r }, 'a copy of the database writes new keys');
is(scalar(grep { $s3->get($_) ne $before{$_} } keys %before), 0, 'and leaves the old ones');
$standby->stop;

$node->sql(q{CALL holo.move_to_hot('loads')});
is($node->sql('SELECT table_name FROM holo.iceberg_tables'), 'events', 'a hot table has none');
$node->has_clean_log;
done_testing();

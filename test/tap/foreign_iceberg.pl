# holo.import_table on Iceberg tables that PyIceberg and holo wrote, and the requests that imports
# send to S3.
use strict;
use warnings;

use HoloNode;
use HoloS3;
use List::Util qw(uniq);
use PostgreSQL::Test::Utils;
use Test::More;

my $s3 = HoloS3->start;
my $node = HoloNode->launch('node', "autovacuum = off\nholo.enable_upkeep = off\ntimezone = UTC");
my $root = PostgreSQL::Test::Utils::tempdir();
$node->sql($s3->server_sql('lake')
      . "CREATE SERVER local FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$root')");

sub pyiceberg {
    my ($code) = @_;
    return $s3->python(<<"PYTHON" . $code);
import datetime, pyarrow as pa, pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import LongType, StringType
ROOT = "$root"
catalog = SqlCatalog("c", uri=f"sqlite:///{ROOT}/catalog.db", warehouse=f"file://{ROOT}", **properties)
catalog.create_namespace_if_not_exists("n")
def create(name, rows, location=None):
    return catalog.create_table("n." + name, rows.schema, location=location or f"file://{ROOT}/{name}")
PYTHON
}

pyiceberg(<<'PYTHON');
rows = pa.table({"id": pa.array([1, 2], pa.int32()), "old": ["a", "b"], "gone": [1.5, 2.5],
                 "tags": [["x", None], None]})
table = create("evolved", rows)
table.append(rows)
with table.update_schema() as schema:
    schema.rename_column("old", "new").delete_column("gone").update_column("id", LongType())
with table.update_schema() as schema:
    schema.add_column("old", StringType())
table.append(pa.table({"id": [1 << 40], "new": ["c"], "tags": [["y"]], "old": ["fresh"]}))

# PyIceberg writes no delete files itself.
from pyiceberg import manifest
def delete(table, name, content, rows, ids, **more):
    fields = [field.with_metadata({"PARQUET:field_id": str(id)}) for field, id in zip(rows.schema, ids)]
    path = f"{ROOT}/deletes/data/{name}.parquet"
    pq.write_table(rows.cast(pa.schema(fields)), path)
    entry = manifest.DataFile.from_args(
        content=content, file_path="file://" + path, file_format=manifest.FileFormat.PARQUET,
        partition=manifest.Record(), record_count=len(rows),
        file_size_in_bytes=len(open(path, "rb").read()), **more)
    entry.spec_id = 0
    of_data = manifest.ManifestWriterV2.content
    manifest.ManifestWriterV2.content = lambda self: manifest.ManifestContent.DELETES
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(entry)
    manifest.ManifestWriterV2.content = of_data
rows = pa.table({"id": range(200000)})
table = create("deletes", rows)
table.transaction().set_properties({"write.parquet.row-group-limit": "140001"}).commit_transaction()
table.append(rows)
data = next(iter(table.scan().plan_files())).file.file_path
positions = list(range(0, 200000, 7))
delete(table, "positions", manifest.DataFileContent.POSITION_DELETES,
       pa.table({"file_path": [data] * len(positions), "pos": positions}), [2147483546, 2147483545])
delete(table, "keys", manifest.DataFileContent.EQUALITY_DELETES,
       pa.table({"id": range(0, 200000, 11)}), [1], equality_ids=[1])
table.append(pa.table({"id": [11]}))

days = [datetime.date(2024, 1, 1) + datetime.timedelta(i // 8) for i in range(2000)]
rows = pa.table({"day": days, "part": [i // 2 % 4 for i in range(2000)], "n": range(2000)})
table = create("days", rows)
with table.update_spec() as spec:
    spec.add_identity("day").add_identity("part")
table.append(rows)

table = create("remote", rows, "s3://lake/remote")
with table.update_spec() as spec:
    spec.add_identity("day")
table.append(rows.slice(0, 80))
PYTHON

sub test_evolution {
    is($node->sql(q{SELECT FROM holo.import_table('evolved', 'local', 'evolved');
            SELECT to_json(e) FROM evolved e ORDER BY id}), join("\n",
        '{"id":1,"new":"a","tags":["x",null],"old":null}', '{"id":2,"new":"b","tags":null,"old":null}',
        '{"id":1099511627776,"new":"c","tags":["y"],"old":"fresh"}'), 'fields go by their ids');
    my ($first) = glob "$root/evolved/metadata/00001-*.metadata.json";
    is($node->sql("SELECT FROM holo.import_table('early', 'local', 'file://$first');
            SELECT sum(gone), max(old) FROM early"), '4|b', 'a metadata file is the table as it was');
    pyiceberg(<<'PYTHON');
table = catalog.load_table("n.evolved")
with table.update_schema() as schema:
    schema.rename_column("new", "newer").delete_column("old")
table.delete("newer = 'a'")
PYTHON
    is($node->sql('SELECT new, old FROM evolved ORDER BY id'), "b|\nc|", 'a folder is the table as it is');
    like($node->error_of(q{SELECT holo.import_table('x', 'local', 'file:///elsewhere/t')}),
        qr/elsewhere/, 'a URL cannot leave the root');
    return;
}

sub test_deletes {
    $node->sql(q{
        SELECT holo.import_table('deletes', 'local', 'deletes/');
        CREATE TABLE twin AS SELECT id::bigint FROM generate_series(0, 199999) id
        WHERE id % 7 > 0 AND id % 11 > 0 OR id = 11;
    });
    for my $query ('SELECT count(*) FROM %T', 'SELECT min(id), max(id), sum(id) FROM %T',
        'SELECT id FROM %T WHERE id BETWEEN 139990 AND 140020 ORDER BY id')
    {
        is($node->sql($query =~ s/%T/deletes/r), $node->sql($query =~ s/%T/twin/r), "deletes: $query");
    }
    $node->sql(q{
        CREATE FOREIGN TABLE own (id bigint) SERVER lake OPTIONS (path 'own/');
        INSERT INTO own SELECT generate_series(0, 199999);
        SELECT holo.flush('own');
        DELETE FROM own WHERE id % 1000 = 0;
        SELECT holo.flush('own');
        SELECT holo.import_table('exported', 'lake', metadata_location) FROM holo.cold_tables;
    });
    is($node->digest('exported'), $node->digest('own'), 'holo reads its own Iceberg tables');
    return like($node->error_of(q{SELECT holo.import_table('x', 'lake', 'own/')}),
        qr/holds an Iceberg table/, 'but not as a folder of files, deleted rows and all');
}

sub test_shared_folder {
    my @theirs = sort glob "$root/evolved/*/*";
    my $rows = $node->digest('evolved');
    is($node->sql(q{
        ALTER SERVER local OPTIONS (keep_deleted '0');
        CREATE FOREIGN TABLE guest (id bigint) SERVER local OPTIONS (path 'evolved/');
        INSERT INTO guest VALUES (7), (8);
        SELECT FROM holo.flush('guest');
        TABLE guest;
    }), "7\n8", 'a writable table reads only its own files');
    is($node->digest('evolved'), $rows, 'an Iceberg table in its folder reads as before');
    $node->sql(q{DELETE FROM guest; SELECT holo.compact('guest'); SELECT holo.compact('guest')});
    return is_deeply([ grep { -f } @theirs ], \@theirs, 'and keeps its files');
}

sub test_many_files {
    like($node->sql(q{SELECT FROM holo.import_table('days', 'local', 'days');
            EXPLAIN ANALYZE SELECT sum(n) FROM days WHERE day = '2024-03-01'}),
        qr/Files Listed: 1000\n *Files Opened: 4\n/, 'a day of 1,000 files opens its own');
    like($node->sql(q{SET plan_cache_mode = force_generic_plan;
            PREPARE q(date) AS SELECT * FROM days WHERE day BETWEEN $1 AND $1 + 1;
            EXPLAIN ANALYZE EXECUTE q('2024-03-01')}), qr/rows=16[ .].*Files Opened: 8\n/s, 'with parameters too');
    like($node->sql('EXPLAIN ANALYZE SELECT * FROM days WHERE n = (SELECT 500)'), qr/Files Opened: 1\n/,
        'bounds prune by any column');
    like($node->sql('EXPLAIN ANALYZE SELECT day, count(*) FROM days GROUP BY 1'),
        qr/Files Opened: 0\n/, 'manifests answer what they can');
    is($node->sql(q{SELECT count(*), max(day), sum(part) FROM days WHERE day < '2024-01-03'}),
        '16|2024-01-02|24', 'rightly');
    return is($node->sql('SELECT count(*), sum(n), count(DISTINCT day) FROM days'), '2000|1999000|250',
        'and all of it can be read');
}

# The Parquet files that a session's statements asked for.
sub files_requested {
    my ($sql) = @_;
    $s3->requests;
    $node->sql($sql);
    return uniq grep { /[.]parquet$/ } map { $_->{target} } $s3->requests;
}

sub test_requests {
    is(scalar files_requested(q{SELECT holo.import_table('remote', 'lake', 'remote/')}), 0,
        'importing an Iceberg table opens no data file');
    like(join(q{ }, files_requested(q{SELECT sum(n) FROM remote WHERE day = '2024-01-05'})),
        qr/\A\S*2024-01-05\S*\z/, 'a query for a day asks for its file alone');
    $node->sql(q{SELECT holo.import_table('plain', 'lake', 'remote/data/')});
    $s3->requests;
    like($node->sql('EXPLAIN TABLE plain; EXPLAIN TABLE remote'), qr/rows=80 .*rows=80 /s,
        'the planner knows the sizes');
    is(scalar $s3->requests, 0, 'with no request');
    $node->sql('SELECT (SELECT count(*) FROM plain WHERE n < k) FROM generate_series(1, 5) k');
    is(scalar(grep { $_->{target} =~ /list-type/ } $s3->requests), 1, 'rescans share one listing');
    $s3->faults({ match => '^GET', fault => 'deny' });
    like($node->error_of('TABLE plain'), qr/remote.data/, 'a refusal names the path');
    return $s3->faults;
}

test_evolution();
test_deletes();
test_shared_folder();
test_many_files();
test_requests();
$node->has_clean_log(qr/elsewhere|remote.data|holds an Iceberg table/);
done_testing();

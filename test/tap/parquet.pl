# Other writers' Parquet files, read through SQL, against heap tables that hold what they must.
# The files of apache/parquet-testing are used too, if the runner finds a folder of them: the one
# that PARQUET_FILES names, or ../shared/parquet-files beside the checkout.
use strict;
use warnings;

use File::Basename qw(basename);
use File::Copy qw(copy);
use HoloNode;
use HoloS3;
use PostgreSQL::Test::Utils;
use Test::More;

my $root = PostgreSQL::Test::Utils::tempdir();
my $node = HoloNode->launch('parquet', q{
    holo.enable_upkeep = off
    timezone = 'UTC'
}, extra => [qw(--encoding=UTF8 --no-locale)]);
mkdir "$root/$_" for qw(pyarrow duckdb public expected odd);
$node->sql(qq{CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$root')});

# Gives the queries on which a table and its twin differ. Those on one column compare it with some
# of its own values, which statistics, page indexes and Bloom filters then judge.
$node->sql(<<'SQL');
CREATE FUNCTION differences(name text, probes integer) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    twin text := name || ' twin';
    queries text[] := ARRAY['SELECT * FROM @'];
    field record;
    sample text;
    query text;
    digests text[];
    digest text;
    source text;
BEGIN
    IF (SELECT count(DISTINCT columns) FROM (
            SELECT array_agg((attname, atttypid, atttypmod)::text ORDER BY attnum) AS columns
            FROM pg_attribute
            WHERE attrelid IN (quote_ident(name)::regclass, quote_ident(twin)::regclass)
                AND attnum > 0 GROUP BY attrelid) each) > 1 THEN
        RETURN NEXT 'the columns';
    END IF;
    FOR field IN SELECT attname, atttypid::regtype AS type FROM pg_attribute
        WHERE attrelid = quote_ident(twin)::regclass AND attnum > 0 AND probes > 0
    LOOP
        FOR sample IN EXECUTE format('SELECT value::text FROM (SELECT DISTINCT %I AS value FROM %I) '
            'each WHERE value IS NOT NULL ORDER BY md5(value::text) LIMIT %s',
            field.attname, twin, probes)
        LOOP
            queries := queries || ARRAY(
                SELECT format('SELECT count(*), count(%I) FROM @ WHERE %1$I %s %L::%s',
                              field.attname, operator, sample, field.type)
                FROM unnest('{<,=,>}'::text[]) operator);
        END LOOP;
        queries := queries || format('SELECT count(%I) FROM @', field.attname);
        IF field.type::text ~ '^(.*int|integer|numeric|date|time|real|double|text)[^]]*$' THEN
            queries := queries || format(
                'SELECT replace(min(%I)::text, ''-0'', ''0''), replace(max(%1$I)::text, ''-0'', ''0'') '
                'FROM @', field.attname);
        END IF;
    END LOOP;
    FOREACH query IN ARRAY queries LOOP
        digests := '{}';
        FOREACH source IN ARRAY ARRAY[name, twin] LOOP
            EXECUTE format('SELECT (count(*), sum(hashtext(result::text)))::text FROM (%s) result',
                           replace(query, 'FROM @', format('FROM %I', source))) INTO digest;
            digests := digests || digest;
        END LOOP;
        IF digests[1] <> digests[2] THEN
            RETURN NEXT query;
        END IF;
    END LOOP;
END $$
SQL

sub oracle {
    my @arguments = @_;
    return HoloS3->python(slurp_file('test/tap/parquet_oracle.py'), @arguments);
}

sub names_in {
    my ($folder) = @_;
    return map { basename($_, '.parquet') } glob "$root/$folder/*.parquet";
}

# `rows` is what follows FROM in a COPY.
sub reads_as_expected {
    my ($folder, $name, $rows) = @_;
    my $columns = slurp_file("$root/expected/$name.columns");
    $rows //= "'$root/expected/$name.copy'";
    my $probes = $name =~ /nested|^delta/ ? 0 : 2;
    return is($node->sql(qq{
        SELECT FROM holo.import_table('"$name"', 'lake', '$folder/$name.parquet') \\g /dev/null
        CREATE TABLE "$name twin" ($columns);
        COPY "$name twin" FROM $rows;
        SELECT differences('$name', $probes)
    }), q{}, "$folder/$name reads as it should");
}

oracle('write', "$root/pyarrow");
oracle('expect', "$root/pyarrow", "$root/expected");
reads_as_expected('pyarrow', $_) for names_in('pyarrow');

is($node->sql(q{
    SELECT n FROM sorted ORDER BY level DESC, n DESC LIMIT 2;
    SELECT count(*), min(n), max(n) FROM sorted WHERE name = '0150'
}), "70000\n139999\n899|135001|135899", 'a large row group is read backward, and in parts');
like($node->sql('EXPLAIN (ANALYZE) SELECT sum(level) FROM sorted WHERE n BETWEEN 9000 AND 9999'),
    qr/Vectors Skipped: 6\d\b/, 'the page index prunes vectors');

HoloS3->duckdb(qq{
    CREATE TABLE mixed AS SELECT i::INTEGER AS n, (i % 5 - 2)::TINYINT AS tiny, hash(i) AS hash,
        CASE WHEN i % 7 > 0 THEN 'é' || i % 50 END AS few, md5(i::TEXT) AS many, i / 8 AS eighth,
        (i / 8 - 9)::DECIMAL(4, 1) AS small, (i * 1e15 - 1e18)::DECIMAL(30, 3) AS large,
        DATE '1999-01-01' + (i // 100)::INTEGER AS day, md5((i % 9)::TEXT)::UUID AS id,
        i % 3 = 0 AS flag, TIMESTAMPTZ '2020-01-01 00:00:00+00' + to_hours(i % 24) AS hour,
        TIMESTAMP '1969-12-31' + to_seconds(i * 99) AS moment, [i, NULL] AS pair,
        {'a': i, 'b': MAP {'k': [i % 3]}} AS deep
    FROM range(5000) numbers(i);
    COPY mixed TO '$root/duckdb/first.parquet' (ROW_GROUP_SIZE 4096);
    COPY mixed TO '$root/duckdb/second.parquet' (PARQUET_VERSION V2, COMPRESSION zstd);
    COPY (SELECT value::DATE AS day, value::TIMESTAMP AS micro, value::TIMESTAMP_NS AS nano,
                 INTERVAL '14 months 3 days 4.005 seconds' AS span, 'b'::ENUM('a', 'b') AS choice
          FROM (VALUES ('infinity'), ('-infinity'), ('2001-02-03')) given(value))
        TO '$root/odd/special.parquet';
    COPY (SELECT 7::INTEGER AS n, 0.5::FLOAT AS f, 1.25::DECIMAL(4, 2) AS d, encode('é') AS b,
                 [1, 2] AS l) TO '$root/odd/narrow.parquet';
});
oracle('expect', "$root/duckdb", "$root/expected");
reads_as_expected('duckdb', $_) for names_in('duckdb');

is($node->sql(q{
    SELECT FROM holo.import_table('special', 'lake', 'odd/special.parquet') \g /dev/null
    SELECT * FROM special ORDER BY micro;
    SELECT count(*) FROM special WHERE day > '5000-01-01' AND nano > '5000-01-01'
}), <<'ROWS' . '1', q{DuckDB's infinities, intervals and enums are read});
-infinity|-infinity|-infinity|1 year 2 mons 3 days 00:00:04.005|b
2001-02-03|2001-02-03 00:00:00|2001-02-03 00:00:00|1 year 2 mons 3 days 00:00:04.005|b
infinity|infinity|infinity|1 year 2 mons 3 days 00:00:04.005|b
ROWS

sub declared {
    my ($name, $columns) = @_;
    return qq{
        BEGIN;
        CREATE FOREIGN TABLE declared ($columns) SERVER lake
            OPTIONS (path 'odd/$name.parquet', format 'parquet');
        SELECT * FROM declared};
}

is($node->sql(declared('narrow', 'n bigint, f float8, d numeric(20, 2), b text, l bigint[]')),
    '7|0.5|1.25|é|{1,2}', 'columns are read as wider types');
is($node->sql(declared('narrow', 'n numeric(12, 2), d numeric(60, 40), l jsonb')),
    '7.00|1.25' . '0' x 38 . '|[1, 2]', 'numbers are read at a greater scale');

HoloS3->python(<<'PYTHON', "$root/odd");
import sys, pyarrow as pa, pyarrow.parquet as pq
for name, values, kind in [
        ('bytes', [b'a', b'\xff'], pa.binary()), ('split', [b'\xc3', b'\xa9'], pa.binary(1)),
        ('zero', ['a', 'b\0'], pa.string()), ('early', [0, -2440589], pa.date32()),
        ('late', [0, 2**62], pa.timestamp('ms')), ('long', [0, 86400001], pa.time32('ms'))]:
    pq.write_table(pa.table({'v': pa.array(values, kind)}), f'{sys.argv[1]}/{name}.parquet',
                   use_dictionary=name < 'm')
pq.write_table(pa.table({'v': pa.array([['1, 2']]).cast(pa.list_(pa.json_()))}),
               f'{sys.argv[1]}/blend.parquet')
twice = pa.DictionaryArray.from_arrays([0, 1, 2] * 200, ['a', 'b', 'c'])
pq.write_table(pa.table({'v': twice}), f'{sys.argv[1]}/twice.parquet', compression='none',
               write_statistics=False, store_schema=False)
with open(f'{sys.argv[1]}/twice.parquet', 'r+b') as file:
    data = file.read()
    file.seek(0)
    file.write(data.replace(b'\1\0\0\0c', b'\1\0\0\0a', 1))
PYTHON

for my $case (
    [ 'bytes', 'text', 'invalid UTF-8' ],
    [ 'split', 'text', 'invalid UTF-8' ],
    [ 'zero', 'text', 'text with a zero byte' ],
    [ 'early', 'date', 'date out of range' ],
    [ 'late', 'timestamp', 'timestamp out of range' ],
    [ 'long', 'time', 'time out of range' ],
    [ 'blend', 'jsonb', 'invalid JSON' ]) {
    my ($name, $type, $message) = @{$case};
    like($node->error_of(declared($name, "v $type")),
        qr{ERROR: +$message in column "v" of Parquet file "odd/$name.parquet"}, "$name: $message");
}
append_to_file("$root/odd/cut.parquet", substr slurp_file("$root/odd/late.parquet"), 0, -1);
like($node->error_of(declared('cut', 'v timestamp')),
    qr{ERROR: +damaged or missing footer in Parquet file "odd/cut.parquet"}, 'a cut file is refused');
is($node->sql(declared('twice', 'v text') =~ s/\*(.*)/count(*)$1 WHERE v = 'a'/r),
    '400', 'a dictionary may repeat an entry');

SKIP: {
    my @files = glob 'parquet-files/*.{parquet,csv}';
    skip 'PARQUET_FILES names no folder of apache/parquet-testing', 1 if !@files;
    copy($_, "$root/public") or BAIL_OUT("$_: $!") for @files;
    oracle('expect', "$root/public", "$root/expected");

    # pyarrow misreads the last of these times. This is the one that the file's notes give.
    my $spark = "$root/expected/int96_from_spark.copy";
    my $rows = slurp_file($spark) =~ s/.*\n\z/290000-12-30 23:00:00\n/r;
    unlink $spark;
    append_to_file($spark, $rows);

    for my $name (names_in('public')) {
        my $csv = "$root/public/${name}_expect.csv";
        reads_as_expected('public', $name, -e $csv ? "'$csv' (FORMAT csv, HEADER)" : undef);
    }
}

$node->has_clean_log(qr/Parquet file "odd/);
done_testing();

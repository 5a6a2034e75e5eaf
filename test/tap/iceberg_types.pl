# Every type and extreme value comes back from Parquet unchanged, and shows to others as documented.
use strict;
use warnings;
use HoloNode;
use HoloS3;
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('main', 'holo.enable_upkeep = off', extra => ['--encoding=UTF8', '--no-locale']);
my $folder = PostgreSQL::Test::Utils::tempdir;
my $server = "CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$folder')";
$node->sql(qq{
    $server;
    CREATE EXTENSION hstore;
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TYPE pair AS (at timestamptz, amount float8);
    CREATE DOMAIN price AS numeric(9, 2);
    CREATE DOMAIN dear AS price;
});

# Each type, its type in Iceberg, its first value as PyIceberg gives it, and then values: two plain
# ones, which Parquet holds if it has the type, and the extremes.
my $deep = '[' x 300 . ']' x 300;
my @types = (
    [ 'boolean', 'boolean', 'True', qw(t f) ],
    [ 'smallint', 'int', '-3', qw(-3 4 -32768 32767) ],
    [ 'integer', 'int', '-3', qw(-3 4 -2147483648 2147483647) ],
    [ 'bigint', 'long', '-3', qw(-3 4 -9223372036854775808 9223372036854775807) ],
    [ 'real', 'float', '0.5', qw(0.5 -0 0 NaN Infinity -Infinity 1e-45 3.4028235e38) ],
    [ 'float8', 'double', '0.1', qw(0.1 -0 0 NaN Infinity -Infinity 5e-324) ],
    [ 'numeric', 'string', '1.50', qw(1.50 -0.001 0.000 NaN Infinity -Infinity 1e1000 -1e-1000) ],
    [ 'dear', 'decimal(9, 2)', '-1.50', qw(-1.5 3 NaN 9999999.99) ],
    [ 'numeric(18, 18)', 'decimal(18, 18)', '0.500000000000000000', qw(0.5 -0.999999999999999999 NaN) ],
    [ 'numeric(38)', 'decimal(38, 0)', '-129', -129, '9' x 38, 'NaN', '-' . '9' x 38 ],
    [ 'numeric(39, 1)', 'string', '2.0', 2, '9' x 38, 'NaN' ],
    [ 'numeric(2, -3)', 'string', '12000', qw(12345 0 NaN) ],
    [ 'numeric(2, 5)', 'string', '0.00012', qw(0.00012 0 NaN) ],
    [ 'date', 'date', '1969-12-31', '1969-12-31', 'infinity', '-infinity', '4714-11-24 BC', '5874897-12-31' ],
    [ 'time', 'time', '23:59:59.999999', qw(23:59:59.999999 00:00 24:00) ],
    [
        'timestamp', 'timestamp', '1969-12-31 23:59:59.000001', '1969-12-31 23:59:59.000001',
        '-infinity', 'infinity', '4714-11-24 00:00 BC', '294276-12-31 23:59:59.999999'
    ],
    [
        'timestamptz', 'timestamptz', '2024-02-29 10:00:00+00:00', '2024-02-29 12:00+02',
        'infinity', '-infinity', '294247-01-10 04:00:54.775807+00'
    ],
    [ 'timetz', 'string', '12:00:00+02', '12:00+02', '24:00-15:59' ],
    [ 'interval', 'string', 'P1M-2DT3S', '1 month -2 days 3 s', '0', '-178000000 years' ],
    [ 'uuid', 'uuid', 'ffffffff-0000-0000-0000-000000000001', 'ffffffff' . '0' x 23 . '1', '0' x 32 ],
    [ 'text', 'string', 'é', 'é', q{}, "\xF4\x8F\xBF\xBF" x 40, 'z' x 100_000 ],
    [ 'varchar(3)', 'string', 'a ', 'a ', 'a' ],
    [ 'char(3)', 'string', 'a  ', 'a', q{} ],
    [ 'name', 'string', 'n', 'n', 'x' x 63 ],
    [ '"char"', 'string', 'c', 'c', q{}, '\377' ],
    [ 'bytea', 'binary', q{b'\x00\xff'}, '\x00ff', '\x', '\x' . 'ff' x 100 ],
    [ 'json', 'string', '{"b":1, "b":2}', '{"b":1, "b":2}', 'null', '"\u0000"' ],
    [ 'jsonb', 'string', '{"a": [1.50], "b": "é"}', '{"b":"é","a":[1.50]}', 'null', '1e200', $deep ],
    [ 'mood', 'string', 'glad', qw(glad sad) ],
    [ 'oid', 'string', '4294967295', qw(4294967295 0) ],
    [ 'regclass', 'string', 'holo.cold_homes', qw(holo.cold_homes pg_class) ],
    [ 'money', 'string', '$1,234.50', qw(1234.5 -92233720368547758.08) ],
    [ 'inet', 'string', '::1', qw(::1 10.0.0.1/8) ],
    [ 'varbit', 'string', '101', '101', q{} ],
    [ 'point', 'string', '(0.1,-0)', '(0.1,-0)', '(NaN,Infinity)' ],
    [ 'int[]', 'string', '{1,NULL}', '{1,NULL}', '{}', '[-1:0][2:2]={{1},{2}}' ],
    [ 'bytea[]', 'string', '{"\\\\x01"}', '{"\\\\x01"}', '{}' ],
    [ 'pair', 'string', '("2024-02-29 10:00:00+00",0.1)', '(2024-02-29 12:00+02,0.1)', '(,)' ],
    [ 'daterange', 'string', '[2024-02-29,)', '[2024-02-29,)', 'empty' ],
    [ 'tsvector', 'string', q{'a':1}, 'a:1', q{} ],
    [ 'hstore', 'string', '"a"=>NULL', 'a=>NULL', q{} ],
);

# Makes twins with this many of each type's values, and then NULLs.
sub create {
    my ($table, $count) = @_;
    my @columns = map { "c$_ $types[$_][0]" } 0 .. $#types;
    my @rows = map {
        my $row = $_;
        join ', ', $row,
          map { $row < $count && defined $_->[ 3 + $row ] ? "\$v\$$_->[3 + $row]\$v\$" : 'NULL' } @types
    } 0 .. ($count == 1 ? 0 : $count);
    local $" = '), (';
    my $values = "(@rows)";
    local $" = ', ';
    return $node->sql(qq{
        CREATE TABLE ${table}_twin (id int, @columns);
        INSERT INTO ${table}_twin VALUES $values;
        CREATE TABLE $table USING holo AS TABLE ${table}_twin;
        SET DateStyle = 'German'; SET IntervalStyle = 'sql_standard'; SET TimeZone = 'Asia/Tokyo';
        SET extra_float_digits = -15; SET bytea_output = 'escape'; SET search_path = public, holo;
        CALL holo.move_to_cold('$table', 'lake');
    });
}

# Their bytes are compared.
sub is_unchanged {
    my ($table, $name, $database) = @_;
    my $differences = qq{
        SELECT count(*) FROM $table cold FULL JOIN ${table}_twin twin USING (id)
        WHERE record_image_eq(cold, twin) IS NOT TRUE};
    return is($node->sql($differences, $database), 0, $name);
}

my %counts = (single => 1, plain => 2, extreme => 8);
for my $table (sort keys %counts) {
    create($table, $counts{$table});
    is_unchanged($table, "$table values come back");
}
is( $node->sql(q{
        SELECT string_agg(format_type(atttypid, NULL), ', ' ORDER BY attnum)
        FROM holo.columns JOIN pg_attribute ON attrelid = relation AND attname = name
        WHERE relation = 'plain'::regclass AND encodings::text ~ 'native'}),
    'time with time zone, interval, name, "char", mood, oid, regclass, money, inet, bit varying, '
      . 'point, integer[], bytea[], pair, daterange, tsvector, hstore',
    'only the types that Parquet lacks have a native copy');

my %names = (
    LATIN1 => [ '\xe9', 'é' ],
    WIN1252 => [ '\x8081', "€\xEF\xBF\xBD" ],
    EUC_JP => [ '\xa4a2', 'あ' ],
    SQL_ASCII => [ '\xc3a9ff', "é\xEF\xBF\xBD" ]);
my @encodings = sort keys %names;
for my $encoding (@encodings) {
    $node->sql(qq{CREATE DATABASE "$encoding" ENCODING '$encoding' LOCALE 'C' TEMPLATE template0});
    $node->sql(qq{
        CREATE EXTENSION holo;
        $server;
        CREATE TABLE t_twin AS
            SELECT id, word, to_jsonb(word) AS document, 'ascii' || id AS plain
            FROM (VALUES (0, convert_from('$names{$encoding}[0]', '$encoding')), (1, 'a')) v (id, word);
        CREATE TABLE t USING holo AS TABLE t_twin;
        CALL holo.move_to_cold('t', 'lake');
    }, $encoding);
    is_unchanged('t', "$encoding comes back", $encoding);
}

sub location {
    my ($table, $database) = @_;
    return $node->sql("SELECT metadata_location FROM holo.iceberg_tables WHERE table_name = '$table'",
        $database);
}

my @locations = (location('plain'), location('extreme'), map { location('t', $_) } @encodings);
my $read = JSON::PP->new->decode(HoloS3->python(<<'PYTHON', @locations));
import json, sys
from pyiceberg.expressions import EqualTo
from pyiceberg.table import StaticTable

plain, extreme, *others = [StaticTable.from_metadata(location) for location in sys.argv[1:]]
row = plain.scan("id = 0").to_arrow().to_pylist()[0]
fields = plain.schema().fields[1:]
sys.stdout.buffer.write(json.dumps({
    "columns": [[str(field.field_type), str(row[field.name])] for field in fields],
    "pruned": [field.name for field in fields for table in (plain, extreme)
               if not table.scan(EqualTo(field.name, row[field.name])).plan_files()],
    "extreme": extreme.scan().to_arrow().num_rows,
    "file": extreme.scan().plan_files()[0].file.file_path.removeprefix("file://"),
    "words": [table.scan("id = 0").to_arrow()["word"][0].as_py() for table in others],
}, ensure_ascii=False).encode())
PYTHON
is_deeply($read->{columns}[$_], [ @{ $types[$_] }[ 1, 2 ] ], "$types[$_][0] shows") for 0 .. $#types;
is_deeply($read->{pruned}, [], 'bounds hold the values');
is($read->{extreme}, 9, 'PyIceberg reads the extremes');
is_deeply($read->{words}, [ map { $names{$_}[1] } @encodings ], 'text shows in UTF-8');

my %column = map { $types[$_][0] => "c$_" } 0 .. $#types;
is( HoloS3->duckdb(qq{
        SELECT $column{dear}, $column{time}, $column{date}, $column{timestamp}, $column{numeric}
        FROM '$read->{file}' WHERE id BETWEEN 2 AND 4 ORDER BY id}),
    "|23:59:59.999999|-infinity|infinity|0.000\n"
      . "9999999.99||4714-11-24 (BC)|4714-11-24 (BC) 00:00:00|NaN\n"
      . '||5874897-12-31|294247-01-10 04:00:54.775806|Infinity',
    'DuckDB reads the nearest values');

$node->sql(q{CALL holo.move_to_hot('extreme')});
is_unchanged('extreme', 'and so they are when hot again');
$node->has_clean_log;
done_testing();

# holo.import_table on Parquet files that DuckDB and pyarrow wrote, against heap twins. The public
# files of apache/parquet-testing are read from $PARQUET_FILES, or ../shared/parquet-files.
use strict;
use warnings;

use Cwd qw(abs_path);
use File::Basename qw(basename);
use File::Find qw(find);
use HoloNode;
use HoloS3;
use List::Util qw(sum0);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('node', "autovacuum = off\ntimezone = UTC\nshared_buffers = 1MB");
my $root = PostgreSQL::Test::Utils::tempdir();
my $server = "CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$root')";
$node->sql($server);

sub import_columns {
    my ($table, $path) = @_;
    return $node->sql(qq{
        SELECT holo.import_table('$table', 'lake', '$path') AS imported \\gset
        SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = :'imported'::regclass AND attnum > 0;
    });
}

# The query's rows on a table and on its twin, for each of which %T stands.
sub agrees {
    my ($table, $query, $engine) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(
        $node->sql("SET holo.enable_vectorized = $engine;" . $query =~ s/%T/$table/gr),
        $node->sql($query =~ s/%T/${table}_twin/gr),
        "$engine: $query");
}

sub files_opened {
    my ($query, $setup) = @_;
    return ($node->sql(($setup // q{}) . "; EXPLAIN ANALYZE $query") =~ /Files Opened: (\d+)/)[0];
}

sub test_one_file {
    my $rows = q{SELECT i AS id, (i % 100)::int AS n, CASE WHEN i % 7 > 0 THEN md5(i::text) END AS note,
        (i * 0.25)::decimal(12, 2) AS price, date '2020-01-01' + (i // 1000)::int AS "day"
        FROM generate_series(1::bigint, 150000) t(i)};
    HoloS3->duckdb("COPY ($rows) TO '$root/one.parquet' (ROW_GROUP_SIZE 140000)");
    $node->sql('CREATE TABLE one_twin AS ' . $rows =~ s{//}{/}r);
    is(import_columns('one', 'one.parquet'),
        'id bigint, n integer, note text, price numeric(12,2), day date', 'columns are inferred');
    like($node->sql('EXPLAIN TABLE one'), qr/rows=150000 /, 'and the rows counted');
    agrees('one', $_, 'require')
      for 'SELECT count(*), count(note), min(id), max(price), sum(price) FROM %T',
      'SELECT n, count(*), max(note) FROM %T WHERE day > \'2020-05-01\' GROUP BY 1 ORDER BY 1',
      'SELECT * FROM %T ORDER BY price DESC LIMIT 3', 'SELECT * FROM %T WHERE id = 131073';
    for my $engine (qw(on off)) {
        agrees('one', $_, $engine)
          for 'SELECT sum(hashtext(t::text)) FROM %T t WHERE n = 3',
          'SELECT k, (SELECT count(*) FROM %T WHERE n < k) FROM generate_series(1, 4) k',
          'SELECT count(*) FROM %T a JOIN one_twin b USING (id, note) WHERE b.n = 1',
          'BEGIN; DECLARE c SCROLL CURSOR FOR SELECT id FROM %T; FETCH 3 c; FETCH BACKWARD 2 c';
    }
    is($node->sql(q{ANALYZE one; SELECT n_distinct FROM pg_stats WHERE tablename = 'one' AND attname = 'n'}),
        100, 'ANALYZE samples it');
    like($node->error_of($_), qr/foreign table "one" does not allow/, "refused: $_")
      for 'INSERT INTO one VALUES (1)', 'DELETE FROM one', 'TRUNCATE one';
    is($node->sql('ALTER TABLE one RENAME n TO m; ALTER TABLE one ALTER m TYPE bigint; SELECT sum(m) FROM one'),
        7_425_000, 'a column can be renamed and widened');
    like($node->error_of('ALTER TABLE one ALTER note TYPE int; SELECT note FROM one'),
        qr/"note".*cannot be read as integer.*one[.]parquet/s, 'but not read as just any type');
    is($node->sql(q{CREATE FOREIGN TABLE declared ("ID" numeric) SERVER lake OPTIONS (path 'one.parquet');
        SELECT max("ID") FROM declared}), 150_000, 'columns can be declared instead');
    return;
}

sub write_files {
    my ($code) = @_;
    return HoloS3->python(<<"PYTHON" . $code);
import decimal, itertools, os, pyarrow as pa, pyarrow.parquet as pq
ROOT = "$root"
def write(key, *columns):
    os.makedirs(os.path.dirname("$root/" + key), exist_ok=True)
    pq.write_table(pa.table([c[1] for c in columns], names=[c[0] for c in columns]), "$root/" + key)
PYTHON
}

write_files(<<'PYTHON');
for i, key in enumerate(["a1.parquet", "a22.parquet", "b1.parquet", "x/a3.parquet", "x/y/a\u00e9.parquet",
                         "x/no_suffix", "_temporary/a4.parquet", ".a5.parquet"]):
    write("globs/" + key, ("bit", [1 << i]))
for year in (2023, 2024):
    for month in range(1, 13):
        write(f"hive/year={year}/month={month:02}/part.parquet", ("n", [month, month]))
for i, value in enumerate(["a%2Fb%20c", "__HIVE_DEFAULT_PARTITION__", "50%25", "007"]):
    write(f"escaped/k={value}/on=2024-02-2{i}/at=2024-01-01 0{i}%3A00%3A00/p.parquet", ("n", [i]))
write("differ/1.parquet", ("a", pa.array([1], pa.int32())), ("b", ["x"]),
      ("d", pa.array([decimal.Decimal("1.5")], pa.decimal128(3, 1))), ("e", pa.nulls(1)))
write("differ/2.parquet", ("c", [2.5]), ("b", ["y"]), ("a", [1 << 40]),
      ("d", pa.array([decimal.Decimal("0.125")], pa.decimal128(4, 3))), ("e", [True]))
write("clash/1.parquet", ("a", [1]))
write("clash/2.parquet", ("a", [True]))
names = ["Mixed", "mixed", "dup", "dup", "x" * 70 + "1", "x" * 70 + "2", "", "ctid",
         "q\"); DROP TABLE one; --'", "\u00e9"]
write("odd/names.parquet", *[(name, [i]) for i, name in enumerate(names)])
write("text/t.parquet", ("n", [1]), ("word", ["\u00e9"]), ("words", [["\u00e9", None]]))
for i, name in enumerate(itertools.product("ab", ["", "a", "b/"], "ab", ["", "/a", "b/b"])):
    write(f"maze/{''.join(name)}{i}x", ("bit", [1 << i]))
for name, rows in (("short", 20000), ("long", 200000)):
    pq.write_table(pa.table({f"c{i}": pa.array(range(i, i + 20000)) for i in range(100)}).take(
        list(range(20000)) * (rows // 20000)), f"{ROOT}/{name}.parquet", row_group_size=10000)
write("delta/_delta_log/0.checkpoint.parquet", ("n", [1]))
write("spare/more.parquet", ("bit", [1000]))
write("spare/other.parquet", ("bit", [2000]))
PYTHON

sub test_globs {
    append_to_file("$root/globs/_SUCCESS", q{});
    my %bits = (
        'globs' => 63, 'globs/*' => 7, 'globs/a*.parquet' => 3, 'globs/?1.parquet' => 5,
        'globs/**/a?.parquet' => 25, 'globs/**.parquet' => 31, 'g*/*/*.parquet' => 8, 'globs/x/' => 56);
    is($node->sql("BEGIN; SELECT FROM holo.import_table('g', 'lake', '$_'); SELECT sum(bit) FROM g"),
        $bits{$_}, "path $_")
      for sort keys %bits;
    is($node->sql(qq{
        SELECT FROM holo.import_table('live', 'lake', 'globs/x/y');
        PREPARE total AS SELECT sum(bit) FROM live;
        EXECUTE total;
        \\! cp $root/spare/more.parquet $root/globs/x/y/new.parquet
        EXECUTE total;
        \\! cp $root/spare/other.parquet $root/globs/x/y/new.parquet
        EXECUTE total;
        \\! rm $root/globs/x/y/*
        EXECUTE total;
    }), "16\n1016\n2016\n", 'a session sees new, replaced and removed files');
    like($node->error_of(q{SELECT holo.import_table('d', 'lake', 'delta/')}), qr/Delta Lake/,
        'a Delta table is not taken for its files');
    return;
}

# Random globs pick the files that the like regular expressions do.
sub test_random_globs {
    my @keys;
    find(sub { push @keys, $File::Find::name =~ s{^\Q$root\E/maze/}{}r if -f }, "$root/maze");
    my %patterns = (q{**/} => '(?:.*/)?', q{**} => '.*', q{*} => '[^/]*', q{?} => '[^/]');
    my @parts = (qw(a b ab a/ b/), sort keys %patterns);
    my $sql = q{CREATE FOREIGN TABLE maze (bit bigint) SERVER lake OPTIONS (path 'maze/*');};
    my @expected;
    srand 1;
    for (1 .. 200) {
        my $glob = join(q{}, map { $parts[ rand @parts ] } 0 .. rand 4) . '*x';
        $glob =~ s/[*]{3,}/**/g;
        my $pattern = $glob =~ s{([*][*]/?|[*?])}{$patterns{$1}}gr;
        push @expected, sum0 map { /(\d+)x/ ? 1 << $1 : 0 } grep { /^$pattern$/ } @keys;
        $sql .= "ALTER FOREIGN TABLE maze OPTIONS (SET path 'maze/$glob');
            SELECT coalesce(sum(bit), 0) FROM maze;";
    }
    return is($node->sql($sql), join("\n", @expected), 'random globs');
}

# How much the session's peak memory grows, in kB, with the second statement.
sub growth {
    my ($short, $long) = @_;
    my $peak = q{substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::int};
    return $node->sql("SET holo.max_threads = 1; $short; SELECT $peak AS peak \\gset
        $long; SELECT $peak - :peak");
}

sub test_memory {
    $node->sql(q{
        SELECT holo.import_table(name, 'lake', name || '.parquet') FROM unnest('{short,long}'::text[]) name;
        CREATE FOREIGN TABLE own (c0 bigint, c1 text) SERVER lake;
    });
    cmp_ok(growth(map { "COPY $_ TO '/dev/null' (FORMAT binary)" } qw(short long)), '<', 8000,
        'a file ten times as long takes no more memory');
    return cmp_ok(growth(map { "INSERT INTO own SELECT c0, c1 FROM $_" } qw(short long)), '<', 4000,
        'nor does writing its rows');
}

sub test_hive {
    is(import_columns('hive', 'hive'), 'n bigint, year bigint, month bigint', 'folders are columns');
    is($node->sql('SELECT year, sum(n), sum(month) FROM hive GROUP BY 1 ORDER BY 1'),
        "2023|156|156\n2024|156|156", 'with their values');
    is(files_opened('SELECT sum(n) FROM hive WHERE year = 2024 AND month > 10'), 2, 'they prune');
    is(files_opened('SELECT n FROM hive WHERE year * 100 + month = 202403'), 1, 'by any condition');
    is(files_opened('EXECUTE q(5)', 'SET plan_cache_mode = force_generic_plan;
        PREPARE q(int) AS SELECT count(*) FROM hive WHERE month = $1'), 2, 'and by parameters');
    is(files_opened('SELECT * FROM hive LIMIT 2'), 1, 'LIMIT opens little');
    is($node->sql(q{BEGIN; DECLARE c SCROLL CURSOR FOR SELECT year, n FROM hive;
        FETCH LAST c; FETCH ABSOLUTE 3 c}), "2024|12\n2023|2", 'a cursor scrolls over all of them');
    is(import_columns('escaped', 'escaped/'),
        'n bigint, k text, on date, at timestamp without time zone', 'folders have types');
    is($node->sql(q{SELECT coalesce(k, 'null'), "on", at::time FROM escaped ORDER BY n}),
        "a/b c|2024-02-20|00:00:00\nnull|2024-02-21|01:00:00\n50%|2024-02-22|02:00:00\n"
          . '007|2024-02-23|03:00:00', 'escapes and NULL');
    is(files_opened('SELECT n FROM escaped WHERE k IS NULL'), 1, 'which prunes too');
    return;
}

sub test_odd_columns {
    is(import_columns('differ', 'differ/'),
        'a bigint, b text, d numeric, e boolean, c double precision', 'files may differ');
    is($node->sql('TABLE differ'), "1|x|1.5||\n1099511627776|y|0.125|t|2.5", 'in type and order');
    like($node->error_of(q{SELECT holo.import_table('clash', 'lake', 'clash/')}),
        qr/no type suits column "a".*clash.[12][.]parquet/s, 'within reason');

    $node->sql("CREATE DATABASE $_ ENCODING '$_' LOCALE 'C' TEMPLATE template0") for qw(utf8 latin1);
    $node->sql("CREATE EXTENSION holo; $server", $_) for qw(utf8 latin1);
    my $long = 'x' x 61;
    is($node->sql(q{
        SET client_encoding = utf8;
        SELECT FROM holo.import_table('odd', 'lake', 'odd/');
        SELECT string_agg(key || '=' || value, ' ') FROM odd, json_each(to_json(odd));
    }, $_), qq{Mixed=0 mixed=1 dup=2 dup_2=3 ${long}xx=4 ${long}_2=5 column=6 ctid_2=7 }
      . qq{q"); DROP TABLE one; --'=8 \xc3\xa9=9}, "odd names stay text in $_")
      for qw(utf8 latin1);
    is($node->sql(q{SELECT FROM holo.import_table('t', 'lake', 'text/'); SELECT n, ascii(words[1]) FROM t},
            'latin1'), '1|233', 'arrays are converted');
    is($node->sql('SET array_nulls = off; SELECT words[2] IS NULL FROM t', 'latin1'), 't',
        'with their NULLs');
    for my $database (qw(latin1 utf8 latin1)) {
        $node->sql(q{SELECT holo.import_table('t', 'lake', 'text/')}, $database)
          if $database eq 'utf8';
        is($node->sql('SELECT ascii(word), length(word) FROM t WHERE word = chr(233);' x 3, $database),
            join("\n", ('233|1') x 3), "so is text in $database, cached or not");
    }
    return;
}

sub test_public_files {
    my $folder = abs_path($ENV{PARQUET_FILES} // '../shared/parquet-files') // q{};
    my @files = map { basename($_) } glob "$folder/*.parquet";
  SKIP: {
        skip 'the files of apache/parquet-testing are not here', 1 if !@files;
        my $sql = "CREATE SERVER public FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$folder');";
        $sql .= qq{SELECT FROM holo.import_table('"$_"', 'public', '$_');
            SELECT count(t::text) FROM "$_" t;} for @files;
        my $counts = HoloS3->python(<<'PYTHON', map { "$folder/$_" } @files);
import sys, pyarrow.parquet as pq
for path in sys.argv[1:]:
    footer = pq.read_metadata(path)
    print(sum(footer.row_group(i).num_rows for i in range(footer.num_row_groups)))
PYTHON
        is($node->sql($sql), $counts, 'every public file is read');
    }
    return;
}

test_one_file();
test_globs();
test_random_globs();
test_memory();
test_hive();
test_odd_columns();
test_public_files();
$node->has_clean_log(qr/does not allow|cannot be read as|Delta|no type suits|in encoding/);
done_testing();

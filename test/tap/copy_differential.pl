# Feeds the same generated and damaged files to a heap table and a holo table, and compares the
# rows, or else the error with its context. For ON_CONFLICT, heap takes an INSERT for each row.
# COPY_SEED and COPY_CASES choose other and more files.
use strict;
use warnings;

use IPC::Run qw(run);
use List::Util qw(shuffle sum0);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

# The loader cuts its input near each multiple of this.
my $chunk_bytes = 256 * 1024;

srand($ENV{COPY_SEED} // 1);
my $case_count = $ENV{COPY_CASES} // 300;
my $folder = PostgreSQL::Test::Utils::tempdir();

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->append_conf('postgresql.conf', $_)
  for 'shared_preload_libraries = holo', 'holo.total_threads = 4', 'log_statement = none';
$node->start;
my $version = $node->safe_psql('postgres', 'SHOW server_version_num');
$node->safe_psql(
    'postgres', q{
    CREATE EXTENSION holo;
    CREATE EXTENSION amcheck;
    CREATE FUNCTION check_indexes() RETURNS void LANGUAGE sql
        SET client_min_messages = warning AS $$
        SELECT bt_index_parent_check(indexrelid, true, true) FROM pg_index, pg_class
        WHERE oid = indexrelid AND relkind = 'i' AND relnamespace = 'public'::regnamespace $$;
    CREATE DOMAIN code AS varchar(12);
    CREATE DOMAIN not_seven AS int CHECK (VALUE <> 7777)});

sub pick { my @choices = @_; return $choices[ rand @choices ]; }
sub chance { my ($probability) = @_; return rand() < $probability; }
sub between { my ($low, $high) = @_; return $low + int rand $high - $low + 1; }
sub digits { my ($count) = @_; return join '', map { int rand 10 } 1 .. $count; }
sub sign { return pick('', '', '', '-', '-', '+'); }

sub decimal
{
    my ($whole, $fraction) = @_;
    my $point = pick('', '.', ('.' . digits(between(1, $fraction))) x 4);
    return sign() . digits(between(length $point > 1 ? 0 : 1, $whole)) . $point;
}

sub float { return decimal(9, 12) . pick('', '', pick('e', 'E') . sign() . between(0, 20)); }

sub date
{
    my $year = pick(between(1, 9999), between(1890, 2110), between(2000, 2030));
    return sprintf '%04d-%02d-%02d', $year, between(1, 12), between(1, 28);
}

sub clock
{
    my $seconds = sprintf ':%02d', between(0, 59);
    return sprintf('%02d:%02d', between(0, 23), between(0, 59))
      . pick('', $seconds, $seconds, "$seconds." . digits(between(1, 7)));
}

sub timestamp
{
    return date() if chance(0.1);
    my $zone = pick('', '', '', '', 'Z', '+00', '-08', '+05:30', '-0330', '+15:59', ' UTC');
    return date() . pick(' ', 'T') . clock() . $zone;
}

sub string
{
    my ($most) = @_;
    my @alphabet = ('a' .. 'e', 'N', 'x', '1', ' ');
    push @alphabet, ',', '"', "'", '\\', '|', ';', '.', "\t", "\n", "\r" if chance(0.3);
    push @alphabet, "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x98\x80" if chance(0.3);
    return join '', map { pick(@alphabet) } 1 .. between(0, $most);
}

sub uuid
{
    return join '-', map {
        join '', map { pick(0 .. 9, 'a' .. 'f', 'A' .. 'F') } 1 .. $_
    } 8, 4, 4, 4, 12;
}

# For each type, a maker of values that are nearly always good.
my %makers = (
    'bool' => sub { pick(qw(t f TRUE false 1 0 Yes no on OFF y N tr), ' t') },
    'int2' => sub { pick(sign() . digits(between(1, 4)), 32767, -32768, ' 1') },
    'int4' => sub { pick(sign() . digits(between(1, 9)), 2147483647, -2147483648) },
    'int8' => sub { pick(sign() . digits(between(1, 18)), '-9223372036854775808', '0' x 22) },
    'float4' => sub { chance(0.05) ? pick('NaN', '-inf', '-0') : float() },
    'float8' => sub { chance(0.05) ? pick('Infinity', '1e300', '-0.0') : float() },
    'numeric' => sub { chance(0.05) ? pick('NaN', '1e5', '-0.00') : decimal(12, 12) },
    'numeric(9,2)' => sub { decimal(6, 5) },
    'numeric(38,20)' => sub { decimal(15, 8) },
    'numeric(5,-2)' => sub { decimal(6, 2) },
    'date' => sub { chance(0.05) ? pick('infinity', '2000-02-29', '1/2/2003') : date() },
    'time' => \&clock,
    'time(2)' => \&clock,
    'timestamp' => \&timestamp,
    'timestamp(0)' => \&timestamp,
    'timestamptz' => \&timestamp,
    'timestamptz(3)' => \&timestamp,
    'uuid' => sub { chance(0.05) ? '{' . uuid() . '}' : uuid() },
    'text' => sub { string(pick(3, 20, 200)) },
    'varchar(5)' => sub { string(5) . pick('', '', '    ') },
    'char(6)' => sub { string(6) . pick('', '', '  ') },
    'code' => sub { string(12) },
    'not_seven' => sub { between(0, 999) },
    'jsonb' => sub { '{"a": [' . between(0, 99) . ', "b\\\\c"]}' },
    'bytea' => sub { '\\x' . digits(2 * between(0, 9)) },);
my @types = sort keys %makers;

sub binary_numeric
{
    my ($whole_words) = @_;
    my @words = map { pick(0, 5000, 9999, between(0, 9999), between(0, 99) * 100) } 1 .. between(0, 4);
    my $sign = chance(0.03) ? 0xC000 : pick(0, 0x4000);
    return pack 'n*', scalar @words, between(-3, $whole_words - 1) & 0xFFFF, $sign,
      pick(0, 2, 4, between(0, 45)), @words;
}

sub binary_micros
{
    my ($low, $high) = @_;
    return pack 'q>', between($low, $high) * 1_000_000 + pick(0, 500_000, between(0, 999_999));
}

sub binary_timestamp
{
    return pack 'H*', pick('7fffffffffffffff', '8000000000000000') if chance(0.03);
    return chance(0.1) ? binary_micros(-2e11, 3e11) : binary_micros(-1e9, 1e9);
}

sub noise { my ($count) = @_; return pack 'C*', map { int rand 256 } 1 .. $count; }

# The same for the binary format, where strings are as in the others.
my %binary_makers = (
    %makers,
    'bool' => sub { pack 'C', pick(0, 1, 7) },
    'int2' => sub { noise(2) },
    'int4' => sub { noise(4) },
    'int8' => sub { noise(8) },
    'float4' => sub { noise(4) },
    'float8' => sub { noise(8) },
    'numeric' => sub { binary_numeric(7) },
    'numeric(9,2)' => sub { binary_numeric(1) },
    'numeric(38,20)' => sub { binary_numeric(4) },
    'numeric(5,-2)' => sub { binary_numeric(1) },
    'date' => sub { pack 'l>', pick(between(-2e6, 4e6), (between(-9999, 9999)) x 9, 2**31 - 1) },
    (map { $_ => sub { binary_micros(0, 86_398) } } 'time', 'time(2)'),
    (map { $_ => \&binary_timestamp } grep { /^timestamp/ } @types),
    'uuid' => sub { noise(16) },
    'not_seven' => sub { pack 'l>', between(0, 999) },
    'jsonb' => sub { "\1" . $makers{jsonb}->() },
    'bytea' => sub { noise(between(0, 20)) });

sub make_dialect
{
    return { binary => 1 } if chance(0.3);
    my %dialect = (csv => chance(0.65), ending => pick(("\n") x 6, ("\r\n") x 3, "\r"));
    $dialect{delimiter} = pick(',', ',', "\t", '|', ';');
    $dialect{null} = pick(($dialect{csv} ? '' : '\\N') x 3, 'NULL', '', 'a');
    $dialect{quote} = pick('"', '"', '"', "'");
    $dialect{escape} = pick(($dialect{quote}) x 3, '\\');
    $dialect{quotes_all} = chance(0.15);
    $dialect{default} = 'DEFAULT' if $version >= 160000 && chance(0.2);
    return \%dialect;
}

sub write_csv_field
{
    my ($dialect, $value) = @_;
    my ($delimiter, $quote, $escape) = @{$dialect}{qw(delimiter quote escape)};
    return $value if $value !~ /[\Q$delimiter$quote\E\r\n]/ && !$dialect->{quotes_all};
    $value =~ s/([\Q$quote$escape\E])/$escape$1/g;
    return $quote . $value . $quote;
}

sub write_text_field
{
    my ($dialect, $value) = @_;
    my %letters = ("\n" => pick('n', "\n", '012'), "\r" => pick('r', 'x0d'), "\t" => 't');
    $value =~ s{([\\\n\r\t\Q$dialect->{delimiter}\E])}{'\\' . ($letters{$1} // $1)}ge;
    return $value;
}

sub make_line
{
    my ($dialect, $columns) = @_;
    return join '', map { chance(0.05) ? pack 'l>', -1 : pack 'N/a*', $binary_makers{$_}->() } @$columns
      if $dialect->{binary};
    my @fields = map {
            chance(0.05) ? $dialect->{null}
          : $dialect->{default} && chance(0.02) ? $dialect->{default}
          : $dialect->{csv} ? write_csv_field($dialect, $makers{$_}->())
          : write_text_field($dialect, $makers{$_}->())
    } @$columns;
    return join($dialect->{delimiter}, '', @fields) . $dialect->{ending};
}

# Each line starts with a key. A long file repeats a few lines, and may repeat some keys.
sub make_lines
{
    my ($dialect, $columns, $size, $repeats_keys) = @_;
    my @pool = map { make_line($dialect, $columns) } 1 .. 120;
    my $twin_at = chance(0.3) ? rand $size : $size;
    my $stride = pick(1, 1, 7919, 1_000_002);
    my ($text, $count) = ('', 0);
    while (length $text < $size)
    {
        my $is_twin = length $text > $twin_at;
        $twin_at += $repeats_keys ? rand $size / 50 : $size if $is_twin;
        my $key = ($is_twin ? between(1, $count) : ++$count) * $stride % 1_000_003;
        $text .= ($dialect->{binary} ? pack 'nNN', 1 + @$columns, 4, $key : $key) . pick(@pool);
    }
    return $text;
}

sub frame_tuples
{
    my ($tuples) = @_;
    my $extension = pack 'N/a*', noise(pick(0, 0, 5, 70_000));
    return "PGCOPY\n\xFF\r\n\0\0\0\0\0$extension$tuples" . pick(("\xFF\xFF") x 5, '', "\xFF");
}

sub damage
{
    my ($dialect, $text) = @_;
    my $chunks = int(length($text) / $chunk_bytes);
    my $at = int rand length $text;
    $at = $chunk_bytes * between(1, $chunks) - between(0, 40) if $chunks > 0 && chance(0.7);
    if ($dialect->{binary})
    {
        my $bytes = pick(noise(1), noise(1), "\0", "\x7F", "\xFF\xFF", "\xFF" x 4, '');
        substr $text, $at, pick((length $bytes) x 5, 0, 1, length $text), $bytes;
        return $text;
    }
    $at = rindex($text, "\n", $at) + 1 if chance(0.3);
    my $ending = $dialect->{ending};
    my $insertion = pick(
        @{$dialect}{qw(delimiter quote escape ending null)}, '', '', 0 .. 9, qw(- . : e x \\ \\.),
        "\\.$ending", "\\.$ending", "\r", "\n", "\0", ' ', "\xC3", "\xFF", "\xED\xA0\x80", '\\xff',
        $dialect->{quote} x 2, '9' x 20);
    substr $text, $at, pick(0, 0, 1, 1, 3, chance(0.3) ? length $text : 0), $insertion;
    return $text;
}

sub literal { my ($text) = @_; return "'" . ($text =~ s/'/''/gr) . "'"; }

sub make_options
{
    my ($dialect, $header, @names) = @_;
    return 'format binary' if $dialect->{binary};
    my @options = map { "$_ " . literal($dialect->{$_}) } 'delimiter', 'null',
      $dialect->{csv} ? qw(quote escape) : (), $dialect->{default} ? 'default' : ();
    if ($dialect->{csv})
    {
        push @options, 'format csv';
        push @options, map { "$_ (" . pick(@names) . ')' }
          grep { chance(0.15) } qw(force_null force_not_null);
    }
    push @options, "header $header" if $header;
    push @options, 'encoding ' . pick(qw(latin1 win1252 sql_ascii sjis)) if chance(0.08);
    if ($version >= 180000 && chance(0.25))
    {
        push @options, 'on_error ignore', pick('log_verbosity verbose', 'reject_limit 2');
    }
    return join ', ', @options;
}

sub make_index
{
    my ($columns) = @_;
    my $column = 'c' . between(0, $#$columns);
    my $order = pick('', '', 'DESC', 'NULLS FIRST');
    return pick(
        "CREATE INDEX ON t ($column $order);",
        "CREATE INDEX ON t ($column $order, k) WITH (fillfactor = 30);",
        "CREATE INDEX ON t (k $order) INCLUDE ($column);",
        "CREATE INDEX ON t (($column IS NULL)) WHERE k > 9;",
        "CREATE UNIQUE INDEX ON t ($column $order, k) " . pick('', 'NULLS NOT DISTINCT') . ';',
        'ALTER TABLE t ADD UNIQUE (k) DEFERRABLE;');
}

# The partition `low` has its columns in other places than the rest.
sub make_partitions
{
    my ($table, $drop) = @_;
    my $low = 'CREATE TABLE low PARTITION OF t';
    my $high = "$drop CREATE TABLE high PARTITION OF t";
    my $halves = join '', map {
        "CREATE TABLE half$_ PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER $_);"
    } 0, 1;
    my $range = "$table PARTITION BY RANGE (k); $low FOR VALUES FROM (MINVALUE) TO (30); $high";
    my $values = join ', ', map { $_ * 3 } 1 .. 40;
    return pick(
        "$range FOR VALUES FROM (30) TO (" . pick('MAXVALUE', 9000, 900_000) . ');',
        "$range DEFAULT PARTITION BY HASH (k); $halves",
        "$table PARTITION BY LIST (k); $low FOR VALUES IN ($values); $high DEFAULT;",
        "$table PARTITION BY LIST (c0); $low FOR VALUES IN (NULL); $high DEFAULT
            PARTITION BY HASH (c0); $halves",
        "$table PARTITION BY RANGE (k, c0); $low FOR VALUES FROM (9, MINVALUE) TO (500, MAXVALUE);
            $high DEFAULT;"
    ) . pick(('') x 8, 'ALTER TABLE low ALTER c0 SET NOT NULL;', 'ALTER TABLE low ADD CHECK (k <> 21);');
}

sub make_table
{
    my ($columns, $has_key) = @_;
    my @parts = ('k int', map { "c$_ $columns->[$_]" } 0 .. $#$columns);
    $parts[-1] .= ' NOT NULL' if chance(0.03);
    splice @parts, 1, 0, 'gone int';
    push @parts, 'n bigint GENERATED ALWAYS AS IDENTITY' if chance(0.1);
    push @parts, 'g int GENERATED ALWAYS AS (k % 10) STORED' if chance(0.07);
    push @parts, 'omitted text' . pick('', " DEFAULT 'd'", ' DEFAULT floor(random())')
      if chance(0.25);
    push @parts, 'CHECK (k <> ' . pick(0, 40, 4000) . ')' if chance(0.1);
    my $table = 'CREATE TABLE t (' . join(', ', @parts) . ')';
    my $drop = 'ALTER TABLE t DROP gone;';
    my $key = $has_key ? 'ALTER TABLE t ADD PRIMARY KEY (k);' : '';
    $table = chance(0.75) ? "$table " . pick('', '', ':clustered') . "; $drop" : make_partitions($table, $drop);
    my @indexes = map { make_index($columns) } 1 .. pick(0, 0, 1, 2);
    return join "\n", $table, shuffle($key, @indexes);
}

# Rows that are there before the load, some of them dead, with keys that it may or may not have.
sub make_earlier_rows
{
    my ($may_conflict) = @_;
    return '' if chance(0.6);
    my $key = $may_conflict ? pick('i * 7', 'i * 331') : pick('-i', 'i + 1000003');
    return "INSERT INTO t (k) SELECT $key FROM generate_series(1, 2000) i;
        INSERT INTO t (k) SELECT i * 7 + 1 FROM generate_series(1, 300) i ON CONFLICT DO NOTHING;
        DELETE FROM t WHERE k % 7 = 1;";
}

# Heap has no ON_CONFLICT in COPY, so its rows go through a trigger that inserts each.
sub make_upsert
{
    my ($action, $copy, @names) = @_;
    my $list = join ', ', @names;
    my $values = join ', ', map { "NEW.$_" } @names;
    my $changes = join ', ', map { "$_ = excluded.$_" } @names[ 1 .. $#names ];
    my $clause = $action eq 'update' ? "(k) DO UPDATE SET $changes" : 'DO NOTHING';
    return <<"END";
\\if :is_heap
CREATE TEMP VIEW door AS SELECT $list FROM t;
CREATE OR REPLACE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN
    INSERT INTO t ($list) VALUES ($values) ON CONFLICT $clause;
    RETURN NEW;
END \$\$;
CREATE TRIGGER pass INSTEAD OF INSERT ON door FOR EACH ROW EXECUTE FUNCTION pass();
@{[ $copy =~ s/ t / door /r ]}
\\else
@{[ $copy =~ s/' \(/' (on_conflict '$action', /r ]}
\\endif
END
}

sub make_case
{
    my ($number) = @_;
    my $dialect = make_dialect();
    my @columns = (shuffle @types)[ 0 .. between(0, 4) ];
    my @names = ('k', map { "c$_" } 0 .. $#columns);
    my $header = $dialect->{binary} ? '' : pick('', '', '', 'true', 'match');
    my $action = $dialect->{default} ? '' : pick(('') x 10, 'update', 'ignore');
    my $size = chance(0.15) ? $chunk_bytes * pick(1.2, 1.2, 2.2, 6) : pick(100, 5000, 20000);

    my $text = $header ? join($dialect->{delimiter}, @names) . $dialect->{ending} : '';
    $text .= make_lines($dialect, \@columns, $size, $action);
    $text = frame_tuples($text) if $dialect->{binary};
    $text = damage($dialect, $text) for 1 .. pick(0, 0, 0, 1, 1, 2);
    my $path = "$folder/$number";
    append_to_file($path, $text);

    my $list = join ', ', @names;
    my $options = '(' . make_options($dialect, $header, @names) . ')';
    $options .= ' WHERE k % 3 > 0' if chance(0.07);
    my $copy = pick(
        ("COPY t ($list) FROM '$path' $options;") x 3,
        "COPY t ($list) FROM PROGRAM 'exec cat $path 2>/dev/null' $options;",
        ("\\copy t ($list) FROM '$path' $options") x 2);
    my $zone = pick(qw(UTC America/New_York Australia/Lord_Howe Asia/Kolkata Pacific/Apia));
    $copy = make_upsert($action, $copy, @names) if $action;
    my $table = make_table(\@columns, $action || chance(0.35));
    my $encoding = $dialect->{binary} && chance(0.2) ? pick(qw(latin1 sql_ascii sjis)) : 'utf8';
    return <<"END";
\\echo == case $number
SET TimeZone = '$zone';
SET holo.simd = @{[ pick(qw(portable avx2 avx512)) ]};
SET holo.max_threads = @{[ pick(1, 2, 4) ]};
$table
@{[ make_earlier_rows($action || chance(0.2)) ]}
SET client_encoding = $encoding;
SET client_min_messages = debug1;
$copy
\\echo state :SQLSTATE :ROW_COUNT
SET client_min_messages = warning;
RESET client_encoding;
SELECT check_indexes();
SELECT count(*), sum(hashtextextended(t::text, 0)::numeric) FROM t;
DROP TABLE t CASCADE;
END
}

# Returns what psql printed for each case.
sub run_cases
{
    my ($method, $clustered, $script) = @_;
    my $output;
    $script = "SET default_table_access_method = $method;\n$script";
    run [
        'psql', '-XAtq', '--set=SHOW_CONTEXT=always', "--set=clustered=$clustered",
        '--set=is_heap=' . ($method eq 'heap' ? 1 : 0), '--dbname', $node->connstr('postgres')
      ],
      '<', \$script, '>&', \$output;
    my (undef, @outputs) = split /^== case \d+\n/m, $output;
    return @outputs;
}

my @cases = map { make_case($_) } 1 .. $case_count;
my @heap = run_cases('heap', '', join '', @cases);
my @holo = run_cases('holo', "WITH (clustering_key = 'k desc')", join '', @cases);

my @parsed = map { /^DEBUG:  holo parsed (\d+) lines/m } @holo;
s/^DEBUG:.*\n(CONTEXT:.*\n)?//mg for @heap, @holo;

# A duplicate key is found later than on heap, so more rows may be skipped before it.
s/^NOTICE:.*\nCONTEXT:.*\n//mg for grep { /^state 23505/m } @heap, @holo;

# After a skipped row, PostgreSQL's context for a malformed line quotes a buffer that it has reused.
for my $index (grep { $cases[$_] =~ /on_error/i } 0 .. $#cases)
{
    s/^(CONTEXT:.*,[ ]column[ ]\w+):[ ]"(?s:.*?)(?=^state[ ])/$1\n/mx for $heap[$index], $holo[$index];
}

# An upsert that fails may have met a later fault first, and the trigger changes the context
# and the count.
for my $index (grep { $cases[$_] =~ /on_conflict/ } 0 .. $#cases)
{
    for ($heap[$index], $holo[$index])
    {
        s/\A.*^ERROR:.*^state[ ][^\n]*/failed/msx;
        s/^(?:NOTICE|CONTEXT):.*\n|^state.*//mgx;
    }
}
is($holo[$_], $heap[$_], 'case ' . ($_ + 1)) or diag($cases[$_]) for 0 .. $#cases;

my $failed = grep { !/^state 00000/m } @heap;
note("$failed cases failed on heap; holo parsed " . sum0(@parsed) . ' lines itself');
cmp_ok($failed, '>', $case_count / 5, 'many files are refused');
cmp_ok(scalar(grep { $_ > 0 } @parsed), '>', $case_count / 5, "many use holo's parser");
cmp_ok(scalar(grep { $_ > 4000 } @parsed), '>', $case_count / 100, 'some over several chunks');

done_testing();

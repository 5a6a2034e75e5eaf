# Feeds the same generated and damaged files to a heap table and a holo table, and compares the
# rows, or else the error with its context. COPY_SEED and COPY_CASES choose other and more files.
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

sub make_dialect
{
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
    my @fields = map {
            chance(0.05) ? $dialect->{null}
          : $dialect->{default} && chance(0.02) ? $dialect->{default}
          : $dialect->{csv} ? write_csv_field($dialect, $makers{$_}->())
          : write_text_field($dialect, $makers{$_}->())
    } @$columns;
    return join($dialect->{delimiter}, '', @fields) . $dialect->{ending};
}

# Each line starts with a key. A long file repeats a few lines, and may repeat one key.
sub make_lines
{
    my ($dialect, $columns, $size) = @_;
    my @pool = map { make_line($dialect, $columns) } 1 .. 120;
    my $twin_at = chance(0.3) ? rand $size : $size;
    my ($text, $key) = ('', 0);
    while (length $text < $size)
    {
        my $is_twin = length $text > $twin_at;
        $twin_at = $size if $is_twin;
        $text .= ($is_twin ? between(1, $key) : ++$key) . pick(@pool);
    }
    return $text;
}

sub damage
{
    my ($dialect, $text) = @_;
    my $chunks = int(length($text) / $chunk_bytes);
    my $at = int rand length $text;
    $at = $chunk_bytes * between(1, $chunks) - between(0, 40) if $chunks > 0 && chance(0.7);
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

sub make_table
{
    my ($columns) = @_;
    my @parts = ('k int', map { "c$_ $columns->[$_]" } 0 .. $#$columns);
    $parts[-1] .= ' NOT NULL' if chance(0.03);
    splice @parts, 1, 0, 'gone int';
    push @parts, 'n bigint GENERATED ALWAYS AS IDENTITY' if chance(0.1);
    push @parts, 'g int GENERATED ALWAYS AS (k % 10) STORED' if chance(0.07);
    push @parts, 'omitted text' . pick('', " DEFAULT 'd'", ' DEFAULT floor(random())')
      if chance(0.25);
    push @parts, 'CHECK (k <> ' . pick(0, 40, 4000) . ')' if chance(0.1);
    push @parts, 'PRIMARY KEY (k)' if chance(0.3);
    my $table = 'CREATE TABLE t (' . join(', ', @parts) . ')';
    my $drop = 'ALTER TABLE t DROP gone;';
    return "$table " . pick('', '', ':clustered') . "; $drop" if chance(0.85);
    return "$table PARTITION BY RANGE (k);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (30); $drop
        CREATE TABLE high PARTITION OF t FOR VALUES FROM (30) TO (MAXVALUE);";
}

sub make_case
{
    my ($number) = @_;
    my $dialect = make_dialect();
    my @columns = (shuffle @types)[ 0 .. between(0, 4) ];
    my @names = ('k', map { "c$_" } 0 .. $#columns);
    my $header = pick('', '', '', 'true', 'match');
    my $size = chance(0.15) ? $chunk_bytes * pick(1.2, 1.2, 2.2, 6) : pick(100, 5000, 20000);

    my $text = $header ? join($dialect->{delimiter}, @names) . $dialect->{ending} : '';
    $text .= make_lines($dialect, \@columns, $size);
    $text = damage($dialect, $text) for 1 .. pick(0, 0, 1, 1, 2);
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
    my $table = make_table(\@columns);
    return <<"END";
\\echo == case $number
SET TimeZone = '$zone';
SET holo.simd = @{[ pick(qw(portable avx2 avx512)) ]};
SET holo.max_threads = @{[ pick(1, 2, 4) ]};
$table
SET client_min_messages = debug1;
$copy
\\echo state :SQLSTATE
RESET client_min_messages;
SELECT count(*), sum(hashtextextended(t::text, 0)::numeric) FROM t;
DROP TABLE t;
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
        '--dbname', $node->connstr('postgres')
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
is($holo[$_], $heap[$_], 'case ' . ($_ + 1)) or diag($cases[$_]) for 0 .. $#cases;

my $failed = grep { !/^state 00000/m } @heap;
note("$failed cases failed on heap; holo parsed " . sum0(@parsed) . ' lines itself');
cmp_ok($failed, '>', $case_count / 5, 'many files are refused');
cmp_ok(scalar(grep { $_ > 0 } @parsed), '>', $case_count / 5, "many use holo's parser");
cmp_ok(scalar(grep { $_ > 4000 } @parsed), '>', $case_count / 100, 'some over several chunks');

done_testing();

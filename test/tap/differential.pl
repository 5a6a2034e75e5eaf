# Gives a holo table and its heap twin the same random schema, data, changes and queries, and
# compares their answers. DIFFERENTIAL_SEED and DIFFERENTIAL_TABLES choose other and more tables.
use strict;
use warnings;

use List::Util qw(shuffle);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $first_seed = $ENV{DIFFERENTIAL_SEED} // 1;
my $table_count = $ENV{DIFFERENTIAL_TABLES} // 6;
my $folder = PostgreSQL::Test::Utils::tempdir();

sub pick { my @choices = @_; return $choices[ rand @choices ]; }
sub chance { my ($probability) = @_; return rand() < $probability; }
sub few { my ($most, $make) = @_; return map { $make->() } 0 .. int rand $most; }

# Each type makes a value from the integer %s. Sums of these floats are exact, and equal values
# look the same, so that no answer depends on the order of rows.
my %types = (
    smallint => { kind => 'number', value => '(%s) %% 32000 - 100' },
    int => { kind => 'number', value => '(%s) * 3 - 1000' },
    bigint => { kind => 'number', value => '(%s - 5) * 9223372036854::bigint' },
    float8 => { kind => 'float', value => '(%s - 50) / 4.0' },
    'numeric(14, 3)' => { kind => 'number', value => '(%s - 20) / 8.0' },
    numeric => { kind => 'number', value => 'trim_scale((%1$s - 7) / 8.0 * 1e6 ^ (%1$s %% 5 / 2 * 2))' },
    bool => { kind => 'bool', value => '(%s) %% 3 = 0' },
    date => { kind => 'time', value => q{date '2020-02-20' + (%s)::int %% 9000} },
    timestamptz => { kind => 'time', value => q{timestamptz '2021-03-01' + (%s) * interval '97 s'} },
    interval => { kind => 'other', value => q{(%s) * interval '1 s'} },
    text => { kind => 'text', value => q{repeat('пути/', (%1$s)::int %% 4) || left(md5((%1$s)::text), (%1$s)::int %% 23)} },
    'char(6)' => { kind => 'text', value => 'to_hex(%s)' },
    uuid => { kind => 'other', value => 'md5((%s)::text)::uuid' });

my @columns;
my ($next_column, $next_id);

sub new_column
{
    my $type = pick(sort(keys %types), 'int', 'text', 'text');
    return { name => 'c' . $next_column++, type => $type, %{ $types{$type} } };
}

# An integer for row i: constant, sorted, in runs, mostly one value, or scattered.
sub shape
{
    my $range = pick(2, 7, 300, 20_000, 900_000);
    my $hash = sprintf '(hashint8(i * 1000::bigint + %d) & 1073741823)', int rand 1000;
    return pick(
        "$range", "(i % $range)", '(i / ' . pick(3, 100, 5000) . ')',
        "(CASE WHEN $hash % 50 = 0 THEN $hash % $range ELSE 0 END)", ("($hash % $range)") x 3);
}

sub column_value
{
    my ($column) = @_;
    my $value = sprintf $column->{value}, $column->{shape} = chance(0.7) && $column->{shape} || shape();
    my $is_null = pick(('false') x 4, 'i % 11 = 3', 'i % 5000 < 2500', 'i % 97 > 0', 'true');
    return "(CASE WHEN NOT ($is_null) THEN $value END)::$column->{type}";
}

sub constant
{
    my ($column) = @_;
    return sprintf "($column->{value})::$column->{type}", pick(0, 1, 2, 5, 7, 150, 300, 9000, 400_000);
}

sub condition
{
    my $column = pick(@columns);
    my $name = $column->{name};
    my $low = int rand $next_id;
    return '(' . condition() . pick(' AND ', ' OR ', ' AND NOT ') . condition() . ')' if chance(0.3);
    return "($name " . pick('', 'NOT ') . pick('LIKE', 'ILIKE') . pick(q{ '%a%')}, q{ 'пути/%')}, q{ '%1_')})
      if $column->{kind} eq 'text' && chance(0.4);
    return '(' . pick(
        ("$name " . pick(qw(= <> < <= > >=)) . ' ' . constant($column)) x 3,
        "$name " . pick('IN', 'NOT IN') . ' (' . join(', ', few(4, sub { constant($column) })) . ')',
        "$name IS " . pick('NULL', 'NOT NULL', 'DISTINCT FROM ' . constant($column)),
        "id BETWEEN $low AND " . ($low + pick(0, 50, 3000, 40_000)),
        'id % ' . pick(2, 10, 1000) . ' = 0') . ')';
}

sub expression
{
    my ($column) = @_;
    my $name = $column->{name};
    my %by_kind = (
        number => [ "$name % 10", "$name / 7", "abs($name)" ],
        float => [ "$name * 2", "abs(floor($name))" ],
        time => [ "date_trunc('month', $name)", "extract(dow FROM $name)::int * interval '1 s'" ],
        text => [ "upper($name)", "left($name, 6)", "$name || 'x'", "substr($name, 2, 2)" ]);
    return $name if chance(0.6);
    return pick(
        @{ $by_kind{ $column->{kind} } // [] },
        "coalesce($name, " . constant($column) . ')',
        'CASE WHEN ' . condition() . " THEN $name " . pick('', 'ELSE ' . constant($column)) . ' END');
}

# Quotients of numeric have scales of their own, so equal ones may look different.
sub value { my $column = pick(@columns); return $column->{type} eq 'numeric' ? $column->{name} : expression($column); }

sub aggregate
{
    my $column = pick(@columns);
    my @functions = ('count');
    push @functions, 'sum', 'avg' if $column->{kind} =~ /number|float/x || $column->{type} eq 'interval';
    push @functions, 'min', 'max' if $column->{type} !~ /bool|uuid/x;
    push @functions, 'bool_and', 'bool_or' if $column->{kind} eq 'bool';
    my $argument = $column->{type} eq 'numeric' ? $column->{name} : expression($column);
    my $call = chance(0.2) ? 'count(*)' : pick(@functions) . '(' . pick('', '', 'DISTINCT ') . "$argument)";
    return $call . (chance(0.2) ? ' FILTER (WHERE ' . condition() . ')' : '');
}

sub query
{
    my $from = ' FROM t' . (chance(0.6) ? ' WHERE ' . join ' AND ', few(2, \&condition) : '');
    my @outputs = few(3, \&value);
    my $select = 'SELECT ' . pick('', '', 'DISTINCT ');
    if (chance(0.65))
    {
        @outputs = () if chance(0.25);
        $from .= ' GROUP BY ' . join ', ', 1 .. @outputs if @outputs;
        $from .= ' HAVING count(*) > ' . pick(1, 3, 100) if chance(0.2);
        push @outputs, few(3, \&aggregate);
        $select = 'SELECT ';
    }
    my @order = map { $_ . pick('', ' DESC') . pick('', '', ' NULLS FIRST', ' NULLS LAST') } shuffle 1 .. @outputs;
    my $limit = ' LIMIT ' . pick(1, 10, 500, 5000) . pick('', ' OFFSET 20');
    return $select . join(', ', @outputs) . $from . (chance(0.4) ? ' ORDER BY ' . join(', ', @order) . $limit : '');
}

sub on_both { my ($statement) = @_; return "CALL on_both(\$sql\$$statement\$sql\$);\n"; }

sub new_rows
{
    my ($first) = @_;
    my $last = $first + pick(0, 30, 2047, 2048, 9000, 30_000);
    $next_id = $last + 1 if $last >= $next_id;
    return 'SELECT i, ' . join(', ', map { column_value($_) } @columns) . " FROM generate_series($first, $last) i";
}

sub load
{
    return 'COPY (' . new_rows($next_id) . ") TO '$folder/rows' CSV;\n" . on_both("COPY t FROM '$folder/rows' CSV");
}

sub add_column
{
    push @columns, my $column = new_column();
    return on_both("ALTER TABLE t ADD $column->{name} $column->{type}" . pick('', ' DEFAULT ' . constant($column)));
}

sub drop_column
{
    return '' if @columns < 4;
    return on_both('ALTER TABLE t DROP ' . splice(@columns, 1 + rand $#columns, 1)->{name});
}

sub change_rows
{
    my ($has_key) = @_;
    my $column = pick(@columns);
    my $where = ' WHERE ' . condition() . ' AND id % ' . pick(1, 3, 40) . ' = 0';
    my $assignment = "$column->{name} = " . column_value($column) =~ s/\bi\b/t.id/grx;
    return on_both('INSERT INTO t ' . new_rows(int rand $next_id) . " ON CONFLICT (id) DO UPDATE SET $assignment")
      if $has_key && chance(0.3);
    return on_both(pick("UPDATE t SET $assignment", 'DELETE FROM t') . $where);
}

sub step
{
    my ($has_key) = @_;
    my @steps = (
        (\&load) x 3,
        (sub { on_both('INSERT INTO t ' . new_rows($next_id)) }) x 2,
        (sub { change_rows($has_key) }) x 4,
        sub { "BEGIN;\n" . change_rows($has_key) . load() . check() . pick("ROLLBACK;\n", "COMMIT;\n") },
        (sub { "SELECT holo.flush('col.t');\n" }) x 2,
        sub { "SELECT holo.compact('col.t');\n" },
        sub { pick('VACUUM', 'ANALYZE', 'VACUUM FREEZE') . " col.t;\n" },
        \&add_column,
        \&drop_column);
    return pick(@steps)->();
}

sub check
{
    my $query = chance(0.15) ? 'SELECT * FROM t' : query();
    return "SELECT same(\$sql\$$query\$sql\$, 'on'), \$sql\$$query\$sql\$;\n";
}

sub script
{
    ($next_column, $next_id) = (0, 1);
    @columns = map { new_column() } 1 .. 6;
    my $has_key = chance(0.5);
    my $script = on_both('CREATE TABLE t (id int ' . ($has_key ? 'PRIMARY KEY, ' : ', ')
          . join(', ', map { "$_->{name} $_->{type}" } @columns) . ') USING holo');
    $script .= "ALTER TABLE col.t SET (clustering_key = 'c0" . pick('', ' desc') . "');\n" if chance(0.4);
    $script .= load() . join '', map { step($has_key) . check() . check() } 1 .. 14;
    return $script . on_both('DROP TABLE t');
}

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init(extra => [ '--encoding=UTF8', '--locale=C.UTF-8' ]);
$node->append_conf('postgresql.conf', $_)
  for 'shared_preload_libraries = holo', 'holo.total_threads = 4', 'log_statement = none',
  'jit = off', q{timezone = 'America/New_York'};
$node->start;
$node->safe_psql('postgres', "CREATE EXTENSION holo;\n" . slurp_file('sql/engine_helpers.sql'));

for my $seed ($first_seed .. $first_seed + $table_count - 1)
{
    srand $seed;
    my @lines = grep { length } split /\n/x, $node->safe_psql('postgres', script());
    cmp_ok(scalar @lines, '>=', 28, "seed $seed ran its queries");
    is(join("\n", grep { !/^\d+[ ]rows/x } @lines), '', "seed $seed gave heap's answers");
}

done_testing();

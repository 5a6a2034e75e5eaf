# Random conditions and queries on the table t, and the settings that choose their plans.
package Differential::Queries;

use strict;
use warnings;

use Differential::Columns qw(constant);
use Differential::Random qw(pick chance few);
use Differential::Statement qw(command rows);
use Exporter 'import';
use List::Util qw(shuffle);
our @EXPORT_OK = qw(condition query plan_settings check);

sub readable { my ($table) = @_; return (@{ $table->{columns} }, @{ $table->{fixed} }); }
sub sortable { my ($table) = @_; return grep { $_->{kind} ne 'shape' } readable($table); }

sub comparison {
    my ($column) = @_;
    return "$column->{name} " . pick(@{ $column->{operators} }) . q{ } . constant($column);
}

sub id_range {
    my ($table) = @_;
    my $low = int rand $table->{next_id};
    return "id BETWEEN $low AND " . ($low + pick(0, 50, 3000, 40_000));
}

sub condition {
    my ($table) = @_;
    return '(' . condition($table) . pick(' AND ', ' OR ', ' AND NOT ') . condition($table) . ')'
      if chance(0.3);
    my $column = pick(sortable($table));
    my $name = $column->{name};
    return "($name " . pick(q{}, 'NOT ') . pick('LIKE', 'ILIKE') . pick(q{ '%a%')}, q{ 'пути/%')}, q{ '%1_')})
      if $column->{kind} eq 'text' && chance(0.4);
    return '(' . pick(
        (comparison(pick(readable($table)))) x 3,
        "$name " . pick('IN', 'NOT IN') . ' (' . join(', ', few(4, sub { constant($column) })) . ')',
        "$name IS " . pick('NULL', 'NOT NULL', 'DISTINCT FROM ' . constant($column)),
        id_range($table),
        'id % ' . pick(2, 10, 1000) . ' = 0') . ')';
}

# Expressions of numeric have scales of their own, so equal ones might look different.
sub expression {
    my ($table, $column) = @_;
    my $name = $column->{name};
    my %by_kind = (
        number => [ "$name % 10", "$name / 7", "abs($name)" ],
        float => [ "$name * 2", "abs(floor($name))" ],
        time => [ "date_trunc('month', $name)", "extract(dow FROM $name)::int * interval '1 s'" ],
        text => [ "upper($name)", "left($name, 6)", "$name || 'x'", "substr($name, 2, 2)" ]);
    return $name if chance(0.6) || $column->{kind} eq 'decimal';
    return pick(
        @{ $by_kind{ $column->{kind} } // [] },
        "coalesce($name, " . constant($column) . ')',
        'CASE WHEN ' . condition($table) . " THEN $name " . pick(q{}, 'ELSE ' . constant($column)) . ' END');
}

sub aggregate {
    my ($table) = @_;
    my $column = pick(sortable($table));
    my @functions = ('count');
    push @functions, 'sum', 'avg' if $column->{kind} =~ /number|decimal|float|interval/;
    push @functions, 'min', 'max' if $column->{kind} !~ /bool|other/;
    push @functions, 'bool_and', 'bool_or' if $column->{kind} eq 'bool';
    my $call = pick(@functions) . '(' . pick(q{}, q{}, 'DISTINCT ') . expression($table, $column) . ')';
    return (chance(0.2) ? 'count(*)' : $call) . (chance(0.2) ? ' FILTER (WHERE ' . condition($table) . ')' : q{});
}

sub order_and_limit {
    my ($output_count) = @_;
    my @order =
      map { $_ . pick(q{}, ' DESC') . pick(q{}, q{}, ' NULLS FIRST', ' NULLS LAST') } shuffle 1 .. $output_count;
    return ' ORDER BY ' . join(', ', @order) . ' LIMIT ' . pick(1, 10, 500, 5000) . pick(q{}, ' OFFSET 20');
}

sub analysis {
    my ($table) = @_;
    my $from = ' FROM t' . (chance(0.6) ? ' WHERE ' . join ' AND ', few(2, sub { condition($table) }) : q{});
    my @outputs = few(3, sub { expression($table, pick(sortable($table))) });
    my $select = 'SELECT ' . pick(q{}, q{}, 'DISTINCT ');
    if (chance(0.65)) {
        @outputs = () if chance(0.25);
        $from .= ' GROUP BY ' . join ', ', 1 .. @outputs if @outputs;
        $from .= ' HAVING count(*) > ' . pick(1, 3, 100) if chance(0.2);
        push @outputs, few(3, sub { aggregate($table) });
        $select = 'SELECT ';
    }
    return $select . join(', ', @outputs) . $from . (chance(0.4) ? order_and_limit(scalar @outputs) : q{});
}

# One that an index can serve, perhaps alone.
sub lookup {
    my ($table) = @_;
    my $index = pick(@{ $table->{indexes} });
    return 'SELECT ' . pick('id', 'count(*)', q{*}) . ' FROM t WHERE ' . id_range($table)
      if !$index || chance(0.3);
    my ($column) = grep { $_->{name} eq $index->{column} } readable($table);
    my $search = "FROM t WHERE " . comparison($column) . " AND $index->{predicate}";
    return "SELECT $column->{name} $search" . order_and_limit(1) if $column->{kind} ne 'shape' && chance(0.2);
    return 'SELECT ' . pick($column->{name}, 'count(*)', q{*}) . " $search";
}

sub special {
    my ($table) = @_;
    my $condition = condition($table);
    my @physical = (
        'SELECT * FROM t TABLESAMPLE ' . pick('SYSTEM', 'BERNOULLI') . " (100) WHERE $condition",
        "SELECT * FROM t WHERE ctid >= '(0,0)' AND $condition",
        "SELECT t FROM t WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM t WHERE $condition AND id % 9 = 0)");
    return pick(
        $table->{may_be_foreign} ? () : @physical,
        "SELECT * FROM t JOIN (SELECT id + 1 AS id FROM t WHERE $condition AND id % 500 = 0) others USING (id)",
        "SELECT n, (SELECT count(*) FROM t WHERE id % 4 = n AND $condition) FROM generate_series(0, 3) n",
        'SELECT sum(1000 / (id - ' . int(rand $table->{next_id}) . ")) FROM t WHERE $condition",
        "COPY (SELECT * FROM t WHERE $condition) TO STDOUT");
}

sub query {
    my ($table) = @_;
    return pick((\&analysis) x 5, (\&lookup) x 3, \&special, sub { 'SELECT * FROM t' })->($table);
}

sub plan_settings {
    my $scan = pick(('any') x 4, qw(seqscan indexscan indexonlyscan indexonlyscan bitmapscan));
    my %settings = (
        (map { ("enable_$_" => $scan =~ /any|$_/ ? 'on' : 'off') } qw(seqscan indexonlyscan bitmapscan)),
        enable_indexscan => $scan =~ /any|index/ ? 'on' : 'off',
        max_parallel_workers_per_gather => pick(0, 0, 0, 2),
        work_mem => pick('64kB', '16MB', '16MB'),
        'holo.enable_vectorized' => $scan eq 'any' ? 'on' : pick('on', 'off', 'off'),
        'holo.simd' => pick(qw(avx512 avx2 portable)),
        'holo.max_threads' => pick(0, 1));
    return command(join ' \; ', map { "SET $_ = '$settings{$_}'" } sort keys %settings);
}

sub check { my ($table) = @_; return (plan_settings(), rows(query($table))); }

1;

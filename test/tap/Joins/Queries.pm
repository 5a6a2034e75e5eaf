# Random queries over the tables of prelude.sql. None can fail, or has more than one right answer.
# A column or an expression is a pair of its text and its family of types.
package Joins::Queries;

use strict;
use warnings;

use Differential::Random qw(pick chance few);
use Exporter 'import';
our @EXPORT_OK = qw(query);

my %COLUMNS = (
    int     => [qw(id i2 i4 i8 sparse)],
    numeric => [qw(n0 n2 nx)],
    text    => [qw(t v)],
    char    => [qw(c3 c6)],
    float   => [qw(f4 f8)],
    time    => [qw(d ts tz)],
    bool    => ['b'],
    uuid    => ['u'],
    inet    => ['ip'],
);
my @FAMILIES = (('int') x 6, qw(numeric numeric text text char float time bool uuid));
my %COUSINS = (int => 'numeric', numeric => 'int', text => 'char', char => 'text', float => 'int');
my %CONSTANTS = (
    int     => [ 0, 1, 2, 5 ],
    numeric => [qw(0.5 1.00 2.0)],
    text    => [ q{'1'::text}, q{''::text}, q{'3'::text} ],
    char    => [ q{'1'::char(2)}, q{'4'::bpchar} ],
    float   => [qw(0::float8 1.5::float8)],
    time    => [q{date '2000-01-01'}],
    bool    => [qw(true false)],
    uuid    => [q{'c4ca4238a0b923820dcc509a6f75849b'::uuid}],
    inet    => [q{inet '10.0.0.1'}],
);
my %ARRAYS = (int => 'ints', text => 'texts', numeric => 'numerics');
my @SMALL_TABLES = (qw(empty single), (qw(s1 s2 s3 s4 s5 s6)) x 3);
my @LARGE_TABLES = qw(s2 m1 m1 m2 m3 few large large);

# Of the query that is being written. With `is_large`, every join has a selective key.
my ($alias_count, $is_exact, $is_large, @with);

sub constant { my ($family) = @_; return pick(@{ $CONSTANTS{$family} }); }
sub any_family { my ($columns) = @_; return family_in($columns, pick(@FAMILIES)); }

sub family_in {
    my ($columns, $family) = @_;
    return (grep { $_->[1] eq $family } @{$columns}) ? $family : pick(@{$columns})->[1];
}

sub column {
    my ($columns, $family) = @_;
    my @choices = grep { $_->[1] eq $family } @{$columns};
    return @choices ? pick(@choices)->[0] : constant($family);
}

sub expression {
    my ($columns, $family, $depth) = @_;
    my $column = column($columns, $family);
    return $column if chance(0.7);
    return guarded_subquery($columns) if $family eq 'int' && $depth > 0 && chance(0.15);
    return scalar_subquery($columns, $family, $depth - 1) if $depth > 0 && chance(0.4);
    return '(' . condition($columns, $depth) . ')' if $family eq 'bool';
    my %own = (int => "($column % 5)", numeric => "($column + 1)", text => "($column || '')");
    return pick(
        ($own{$family} // $column) x 2,
        "coalesce($column, @{[ column($columns, $family) ]})",
        "coalesce($column, @{[ constant($family) ]})",
        "CASE WHEN @{[ condition($columns, $depth - 1) ]} THEN $column END",
        constant($family));
}

sub comparison {
    my ($left, $right, $operator) = @_;
    my $family = family_in($right, chance(0.04) ? family_in($left, 'inet') : any_family($left));
    $family = family_in($right, 'int') if $is_large && $family eq 'bool';
    my $other = chance(0.1) ? $COUSINS{$family} // $family : $family;
    my @operands = $is_large || chance(0.4) ? (column($left, $family), column($right, $other))
      : (expression($left, $family, 0), expression($right, $other, 0));
    return join " $operator ", chance(0.5) ? @operands : reverse @operands;
}

sub inequality { return pick('<', '<=', '<>', '>', '>=', '<>'); }

sub condition {
    my ($columns, $depth) = @_;
    return subquery_condition($columns, $depth - 1) if $depth > 0 && chance(0.5);
    return '(' . condition($columns, $depth) . pick(' OR ', ' OR ', ' AND ') . condition($columns, $depth - 1) . ')'
      if chance(0.2);
    my $family = any_family($columns);
    my $column = column($columns, $family);
    return pick(
        "$column IS NULL", "$column IS NOT NULL",
        ("$column @{[ inequality() ]} @{[ constant($family) ]}") x 3,
        "$column @{[ inequality() ]} @{[ column($columns, $family) ]}",
        "$column IN (@{[ constant($family) ]}, @{[ constant($family) ]})");
}

sub link_between {
    my ($left, $right, $needs_key) = @_;
    return join ' AND ', map { comparison($left, $right, pick(inequality(), 'IS NOT DISTINCT FROM')) } 1 .. pick(1, 2)
      if !$is_large && !$needs_key && chance(0.12);
    my @conditions = comparison($left, $right, q{=});
    push @conditions, comparison($left, $right, q{=}) if chance(0.12);
    push @conditions, comparison($left, $right, inequality()) if chance(0.15);
    push @conditions, condition(pick($left, $right, [ @{$left}, @{$right} ]), chance(0.1) ? 1 : 0) if chance(0.2);
    return join ' AND ', map { "($_)" } @conditions;
}

# FROM and WHERE, and their columns. `outer` are the columns to correlate with, if any.
sub source {
    my ($depth, $outer, $count) = @_;
    my ($from, $columns) = $outer && arrays_in($outer) && chance(0.07) ? unnest($outer)
      : from_item($count // pick(1, 1, 1, 2, 2, 3), $depth, !$is_large && chance(0.15) ? $outer : undef);
    my @conditions = !$outer ? () : chance(0.5) ? comparison($columns, $outer, q{=}) : link_between($columns, $outer);
    my $visible = $outer && chance(0.15) ? [ @{$columns}, @{$outer} ] : $columns;
    push @conditions, condition($visible, $depth) while chance(0.35);
    return ("FROM $from" . (@conditions ? ' WHERE ' . join ' AND ', @conditions : q{}), $columns);
}

sub aggregate {
    my ($columns, $family) = @_;
    my $column = column($columns, $family);
    my $filter = chance(0.1) ? " FILTER (WHERE @{[ condition($columns, 0) ]})" : q{};
    my $other = column($columns, any_family($columns));
    $is_exact = 0;
    return pick('count(*)', "count($other)", "count(DISTINCT $other)", "sum(($column % 9)::int)") . $filter
      if $family eq 'int' && chance(0.8);
    return pick("sum($column)", "avg($column)", "min($column)") . $filter if $family eq 'numeric';
    return "bool_or($column)$filter" if $family eq 'bool';
    return "min(CAST($column AS text))::$family" if $family =~ /uuid|inet/;
    return pick('min', 'max') . "($column)$filter";
}

sub with_outer {
    my ($columns, $outer) = @_;
    return $outer && chance(0.2) ? [ @{$columns}, @{$outer} ] : $columns;
}

sub scalar_subquery {
    my ($outer, $family, $depth) = @_;
    if (chance(0.25)) {
        my ($table, $columns, $alias) = table();
        return "(SELECT @{[ expression($columns, $family, 0) ]} FROM $table"
          . " WHERE $alias.id = @{[ column($outer, 'int') ]})";
    }
    my ($source, $columns) = source($depth, chance(0.7) ? $outer : undef);
    if (chance(0.3)) {
        my $value = expression(with_outer($columns, $outer), $family, 0);
        my $order = join ', ', map { $_ . pick(q{}, ' DESC') } column($columns, 'int') . ' + 0.0', '1';
        $is_exact = 0;
        return "(SELECT $value $source ORDER BY $order LIMIT 1@{[ pick(q{}, q{}, ' OFFSET 1') ]})";
    }
    my $value = aggregate($columns, $family);
    $value = "count($columns->[0][0]) FILTER (WHERE @{[ link_between($columns, $outer) ]})"
      if $family eq 'int' && !$is_large && chance(0.2);
    return "(SELECT $value $source@{[ chance(0.1) ? ' HAVING count(*) > ' . column($outer, 'int') : q{} ]})";
}

# It would divide by zero for the rows that its conditions and the CASE around it leave out.
sub guarded_subquery {
    my ($outer) = @_;
    my $key = column($outer, 'int');
    my ($table, $columns, $alias) = table();
    my $quotient = "100 / ($alias.id - 2)";
    my $subquery = pick("sum($quotient) FROM $table WHERE $alias.id = $key",
        "count(*) FROM $table WHERE $alias.id = $key AND $quotient > 10");
    return "CASE WHEN $key <> 2 THEN (SELECT $subquery) END";
}

sub subquery_condition {
    my ($outer, $depth) = @_;
    my $not = pick(q{}, 'NOT ');
    return "${not}EXISTS (@{[ relation(['int'], $depth, $outer) ]})" if chance(0.1);
    return $not . 'EXISTS (SELECT ' . (source($depth, chance(0.9) ? $outer : undef))[0] . ')' if chance(0.35);
    my $family = any_family($outer);
    my $value = expression($outer, $family, 0);
    return "$value @{[ pick(q{=}, inequality()) ]} " . scalar_subquery($outer, $family, $depth) if chance(0.3);

    my @families = ($family, chance(0.25) ? map { any_family($outer) } 1 .. pick(1, 1, 2) : ());
    my $subquery = relation(\@families, $depth, chance(0.25) ? $outer : undef);
    return "($value, @{[ join ', ', map { column($outer, $_) } @families[ 1 .. $#families ] ]}) ${not}IN ($subquery)"
      if @families > 1;
    return "$value ${not}IN ($subquery)" if chance(0.7);
    return "$not($value @{[ pick(q{=}, inequality()) ]} @{[ pick('ANY', 'ALL') ]} ($subquery))";
}

sub table {
    my $alias = 'r' . ++$alias_count;
    my @columns;
    for my $family (sort keys %COLUMNS) {
        push @columns, map { [ "$alias.$_", $family ] } @{ $COLUMNS{$family} };
    }
    return (pick($is_large ? @LARGE_TABLES : @SMALL_TABLES) . " $alias", \@columns, $alias);
}

# The tables among some columns, and so their arrays.
sub arrays_in {
    my ($columns) = @_;
    return map { $_->[0] =~ /^(\w+)[.]sparse$/ } @{$columns};
}

sub unnest {
    my ($outer) = @_;
    my @families = map { pick(sort keys %ARRAYS) } 1 .. pick(1, 1, 2);
    my $arrays = join ', ', map { pick(arrays_in($outer)) . ".$ARRAYS{$_}" } @families;
    my $alias = 'r' . ++$alias_count;
    my @columns = map { [ "$alias.c$_", $families[$_] // 'int' ] } 0 .. @families;
    my $names = join ', ', map { "c$_" } 0 .. @families;
    return ("unnest($arrays) WITH ORDINALITY $alias ($names)", \@columns);
}

sub some_families { return ('int', few(3, sub { pick(@FAMILIES) })); }

sub derived_table {
    my ($depth, $outer) = @_;
    my ($text, $families) = @with && chance(0.6) ? @{ pick(@with) } : ();
    $families //= [ some_families() ];
    $text //= ($outer ? 'LATERAL (' : '(') . relation($families, $depth - 1, $outer) . ')';
    my $alias = 'r' . ++$alias_count;
    return ("$text $alias", [ map { [ "$alias.c$_", $families->[$_] ] } 0 .. $#{$families} ]);
}

# `outer` are the columns of the queries around, which subqueries and conditions may then read.
sub from_item {
    my ($count, $depth, $outer) = @_;
    return derived_table($depth, $outer) if $count == 1 && $outer && chance(0.5);
    return $depth > 0 && chance(@with ? 0.5 : 0.25) ? derived_table($depth) : (table())[ 0, 1 ] if $count == 1;
    my $left_count = 1 + int rand $count - 1;
    my ($left, $left_columns) = from_item($left_count, $depth, $outer);
    my $kind = pick(('INNER') x 4, ('LEFT') x 3, 'RIGHT', 'FULL');
    my $is_lateral = $kind =~ /INNER|LEFT/ && chance(0.2);
    my ($right, $right_columns) =
        $is_lateral && arrays_in($left_columns) && chance(0.5) ? unnest($left_columns)
      : $is_lateral && $depth > 0 && !$is_large                ? derived_table($depth, $left_columns)
      :                                                          from_item($count - $left_count, $depth, $outer);
    my $on = $right =~ /^(?:LATERAL|unnest)/ && chance(0.6) ? 'true'
      : link_between($left_columns, $right_columns, $count > 4 || $kind eq 'FULL');
    $on .= ' AND ' . comparison(pick($left_columns, $right_columns), $outer, inequality()) if $outer && chance(0.4);
    return ("($left $kind JOIN $right ON $on)", [ @{$left_columns}, @{$right_columns} ]);
}

# Now and then, the elements of an array.
sub target {
    my ($columns, $family, $depth) = @_;
    return $ARRAYS{$family} && arrays_in($columns) && chance(0.04)
      ? "unnest(@{[ pick(arrays_in($columns)) ]}.$ARRAYS{$family})"
      : expression($columns, $family, $depth);
}

sub select_list {
    my @values = @_;
    return join ', ', map { "$values[$_] AS c$_" } 0 .. $#values;
}

sub grouped_select {
    my ($families, $source, $columns) = @_;
    my (@values, @keys);
    my ($alias) = pick(@{$columns})->[0] =~ /^(\w+)/;
    my $measures = chance(0.6) ? [ grep { $_->[0] =~ /^$alias[.]/ } @{$columns} ] : $columns;
    for my $family (@{$families}) {
        my $is_key = chance(0.5);
        push @values, $is_key ? target($columns, $family, chance(0.2) ? 1 : 0) : aggregate($measures, $family);
        push @keys, scalar @values if $is_key;
    }
    $is_exact = 0;
    my $keys = join ', ', @keys;
    return "SELECT @{[ select_list(@values) ]} $source"
      . (@keys ? ' GROUP BY ' . (chance(0.05) ? "ROLLUP ($keys)" : $keys) : q{})
      . (chance(0.25) ? ' HAVING ' . having($measures) : q{});
}

sub having {
    my ($columns) = @_;
    return aggregate($columns, 'int') . q{ }
      . (chance(0.3) ? pick('IN', 'NOT IN') . ' (' . relation(['int'], 0) . ')' : inequality() . ' 1');
}

sub simple_select {
    my ($families, $depth, $outer, $count) = @_;
    my ($source, $columns) = source($depth, $outer, $count);
    return grouped_select($families, $source, $columns) if chance($is_large ? 0.6 : 0.25);
    my @values = map { target(with_outer($columns, $outer), $_, $depth) } @{$families};
    my $distinct = chance(0.12) ? 'DISTINCT ' : q{};
    $values[0] = "count(*) OVER (PARTITION BY $values[0])"
      if $families->[0] eq 'int' && $values[0] !~ /^unnest/ && chance(0.03);
    $is_exact = 0 if $distinct;
    return "SELECT $distinct@{[ select_list(@values) ]} $source";
}

sub ordering {
    my ($families) = @_;
    $is_exact = 0;
    return ' ORDER BY '
      . join(', ', map { $_ . pick(q{}, ' DESC', ' NULLS FIRST') } 1 .. @{$families})
      . pick(q{}, ' LIMIT 0', ' LIMIT 1', (' LIMIT 7') x 2, ' LIMIT 1500', ' LIMIT 5 OFFSET 2', ' OFFSET 3');
}

# A query whose columns c0, c1 and so on are of these families.
sub relation {
    my ($families, $depth, $outer, $count) = @_;
    my $text = simple_select($families, $depth, $outer, $count);
    while (chance(0.12)) {
        my $operation = pick(('UNION ALL') x 8, ('UNION', 'INTERSECT', 'EXCEPT') x 4, 'EXCEPT ALL', 'INTERSECT ALL');
        $is_exact = 0 if $operation ne 'UNION ALL';
        $text = "($text) $operation (@{[ relation($families, $depth - 1, chance(0.5) ? $outer : undef) ]})";
    }
    return $text . (chance(0.15) ? ordering($families) : q{});
}

# Returns a query, and whether its values have just one right form each.
sub query {
    ($alias_count, $is_exact, $is_large, @with) = (0, 1, chance($ENV{JOINS_LARGE_SHARE} // 0.1));
    my @definitions;
    while (chance(0.2)) {
        my $families = [ some_families() ];
        my $name = 'w' . @with;
        push @definitions, "$name AS @{[ pick(q{}, q{}, 'MATERIALIZED ') ]}(@{[ relation($families, 1) ]})";
        push @with, [ $name, $families ];
    }
    my $count = $is_large ? pick(1, 2, 2, 3) : pick((1, 2, 2, 3, 3, 4) x 3, 5 + int rand 11);
    my $body = relation([ some_families() ], $count > 4 || $is_large ? 1 : pick(1, 1, 2), undef, $count);
    return ((@definitions ? 'WITH ' . join(', ', @definitions) . q{ } : q{}) . $body, $is_exact);
}

1;

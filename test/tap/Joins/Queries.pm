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
    time    => [qw(d ts)],
    bool    => ['b'],
    uuid    => ['u'],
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
);
my @SMALL_TABLES = (qw(empty single), (qw(s1 s2 s3 s4 s5 s6)) x 3);
my @LARGE_TABLES = qw(s2 m1 m1 m2 m3 large large);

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
    my $family = family_in($right, any_family($left));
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
    return comparison($left, $right, pick(inequality(), 'IS NOT DISTINCT FROM'))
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
    my ($from, $columns) = from_item($count // pick(1, 1, 1, 2, 2, 3), $depth);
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
    return "min(CAST($column AS text))::uuid" if $family eq 'uuid';
    return pick('min', 'max') . "($column)$filter";
}

sub scalar_subquery {
    my ($outer, $family, $depth) = @_;
    if (chance(0.25)) {
        my ($table, $columns, $alias) = table();
        return "(SELECT @{[ expression($columns, $family, 0) ]} FROM $table"
          . " WHERE $alias.id = @{[ column($outer, 'int') ]})";
    }
    my ($source, $columns) = source($depth, chance(0.7) ? $outer : undef);
    return "(SELECT @{[ aggregate($columns, $family) ]} $source)";
}

sub subquery_condition {
    my ($outer, $depth) = @_;
    my $not = pick(q{}, 'NOT ');
    return $not . 'EXISTS (SELECT ' . (source($depth, chance(0.9) ? $outer : undef))[0] . ')' if chance(0.35);
    my $family = any_family($outer);
    my $value = expression($outer, $family, 0);
    return "$value @{[ pick(q{=}, inequality()) ]} " . scalar_subquery($outer, $family, $depth) if chance(0.3);

    my @families = ($family, chance(0.1) ? any_family($outer) : ());
    my $subquery = relation(\@families, $depth, chance(0.25) ? $outer : undef);
    return "($value, @{[ column($outer, $families[1]) ]}) ${not}IN ($subquery)" if @families > 1;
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

sub some_families { return ('int', few(3, sub { pick(@FAMILIES) })); }

sub derived_table {
    my ($depth, $outer) = @_;
    my ($text, $families) = @with && chance(0.6) ? @{ pick(@with) } : ();
    $families //= [ some_families() ];
    $text //= ($outer ? 'LATERAL (' : '(') . relation($families, $depth - 1, $outer) . ')';
    my $alias = 'r' . ++$alias_count;
    return ("$text $alias", [ map { [ "$alias.c$_", $families->[$_] ] } 0 .. $#{$families} ]);
}

sub from_item {
    my ($count, $depth) = @_;
    return $depth > 0 && chance(@with ? 0.5 : 0.25) ? derived_table($depth) : (table())[ 0, 1 ] if $count == 1;
    my $left_count = 1 + int rand $count - 1;
    my ($left, $left_columns) = from_item($left_count, $depth);
    my $kind = pick(('INNER') x 4, ('LEFT') x 3, 'RIGHT', 'FULL');
    my ($right, $right_columns) = $depth > 0 && !$is_large && $kind =~ /INNER|LEFT/ && chance(0.04)
      ? derived_table($depth, $left_columns)
      : from_item($count - $left_count, $depth);
    my $on = link_between($left_columns, $right_columns, $count > 4 || $kind eq 'FULL');
    return ("($left $kind JOIN $right ON $on)", [ @{$left_columns}, @{$right_columns} ]);
}

sub select_list {
    my @values = @_;
    return join ', ', map { "$values[$_] AS c$_" } 0 .. $#values;
}

sub grouped_select {
    my ($families, $source, $columns) = @_;
    my (@values, @keys);
    for my $family (@{$families}) {
        my $is_key = chance(0.5);
        push @values, $is_key ? expression($columns, $family, chance(0.2) ? 1 : 0) : aggregate($columns, $family);
        push @keys, scalar @values if $is_key;
    }
    $is_exact = 0;
    my $keys = join ', ', @keys;
    return "SELECT @{[ select_list(@values) ]} $source"
      . (@keys ? ' GROUP BY ' . (chance(0.05) ? "ROLLUP ($keys)" : $keys) : q{})
      . (chance(0.25) ? ' HAVING ' . having($columns) : q{});
}

sub having {
    my ($columns) = @_;
    return aggregate($columns, 'int') . q{ }
      . (chance(0.3) ? pick('IN', 'NOT IN') . ' (' . relation(['int'], 0) . ')' : inequality() . ' 1');
}

sub simple_select {
    my ($families, $depth, $outer, $count) = @_;
    my ($source, $columns) = source($depth, $outer, $count);
    return grouped_select($families, $source, $columns) if chance(0.25);
    my @values = map { expression($columns, $_, $depth) } @{$families};
    my $distinct = chance(0.12) ? 'DISTINCT ' : q{};
    $values[0] = "count(*) OVER (PARTITION BY $values[0])" if $families->[0] eq 'int' && chance(0.03);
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
        $text = "($text) $operation (@{[ relation($families, $depth - 1) ]})";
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

# Random queries with windows, sorts, grouping sets and the aggregates that collect their rows. Each
# has one right answer: a function that tells peers apart gets an order with no ties.
package Windows::Queries;

use strict;
use warnings;

use Differential::Random qw(pick chance few);
use Exporter 'import';
our @EXPORT_OK = qw(query);

# Equal values of the second kind may look different.
my @plain = (qw(few many skewed wide flag small price day at clock city word code tags), q{(doc ->> 'a')});
my @columns = (@plain, qw(ratio mixed span padded doc));
my @intervals = map { "'$_'" } '0', '5 h', '1 day', '1 mon', '1 mon -29 days';
my %offsets = (
    (map { $_ => [ 0, 1, 2, 7, 1000, '9223372036854775807' ] } qw(few many wide)),
    (map { $_ => [ 0, 0.5, 2, '1e308', q{'Infinity'} ] } qw(ratio small price mixed)),
    (map { $_ => \@intervals } qw(day at clock span)));

sub direction { return pick(q{}, ' DESC') . pick(q{}, ' NULLS FIRST', ' NULLS LAST'); }
sub filter { return pick(q{}, q{}, ' FILTER (WHERE flag)'); }

# Heap can take a row out of these, and so has no trouble with long frames.
sub invertible {
    return pick('count(*)', 'count(' . pick(@columns) . ')', 'bool_and(flag)',
        pick(qw(sum avg)) . '(' . pick(qw(few skewed wide price span few*many price*many)) . ')',
        pick(qw(var_pop stddev)) . '(' . pick(qw(many price)) . ')');
}

sub exact {
    return pick(invertible(), invertible(), pick(qw(sum avg)) . '(' . pick('mixed', 'price / (many + 99)') . ')',
        pick(qw(min max)) . '(' . pick(qw(many price day city word tags)) . ')',
        pick(qw(bit_and bit_or bit_xor)) . '(many)');
}

sub order_dependent {
    my $column = pick(@columns);
    return pick(
        exact() . filter(),
        pick('row_number()', 'ntile(7)', 'ntile(500)'),
        pick(qw(sum avg var_samp)) . '(' . pick(qw(ratio small)) . ')' . filter(),
        pick(qw(corr regr_intercept covar_samp)) . '(small, ' . pick(qw(ratio many)) . ')',
        pick(qw(min max)) . '(' . pick(qw(ratio mixed span padded)) . ')',
        pick("first_value($column)", "last_value($column)", "nth_value($column, 3)"),
        pick("lag($column)", "lead($column, -2)", "lead($column, skewed)", "lag($column, few, $column)"),
        pick(q{string_agg(city, ',')}, 'string_agg(code, city)', 'array_agg(mixed)', 'array_agg(city)') . filter(),
        'sum(9 / (id - 100))');
}

sub frame {
    my ($unit, $offsets, $is_short) = @_;
    my @edges = ('UNBOUNDED PRECEDING', '? PRECEDING', 'CURRENT ROW', '? FOLLOWING', 'UNBOUNDED FOLLOWING');
    my $start = $is_short ? pick(1 .. 3) : pick(0 .. 3);
    my $end = pick(($start || 1) .. ($is_short ? 3 : 4));
    return "$unit BETWEEN $edges[$start] AND $edges[$end]" =~ s/[?]/pick(@{$offsets})/ger;
}

sub exclusion { return chance(0.6) ? q{} : ' EXCLUDE ' . pick('CURRENT ROW', 'GROUP', 'TIES'); }
sub partition { return pick(q{}, map { "PARTITION BY $_" } pick(@columns), 'flag, few', 'skewed'); }
sub ranking { return pick(qw{rank() dense_rank() percent_rank() cume_dist()}); }

sub window {
    my $key = pick(sort keys %offsets);
    my $counts = [ 0, 1, 2, 7, 1000 ];
    my ($call, $order, $frame) = @{ pick(
        [ pick(exact() . filter(), ranking()), pick(@columns) . direction(), frame('GROUPS', $counts) ],
        [ exact() . filter(), $key . direction(), frame('RANGE', $offsets{$key}) ],
        [ order_dependent(), pick(@columns) . direction() . ', id', frame('ROWS', $counts) ],
        [ order_dependent(), 'id' . direction(), frame(pick(qw(ROWS RANGE GROUPS)), $counts) ]) };
    return "$call OVER (@{[ partition() ]} ORDER BY $order $frame@{[ exclusion() ]})";
}

# Its frames are of the kinds that take heap no quadratic time.
sub large_window {
    my $order = 'ORDER BY ' . pick(@columns) . direction();
    my ($call, $rest) = @{ pick(
        [ pick(exact() . filter(), ranking()), pick(q{}, $order) ],
        [ invertible(), "$order, id " . frame('ROWS', [ 0, 2048, 5000 ]) ],
        [ invertible(), pick("$order " . frame('GROUPS', [ 1, 3 ]), 'ORDER BY id ' . frame('RANGE', [ 9, 4500 ])) ],
        [ order_dependent(), "$order, id " . frame('ROWS', [ 0, 1, 5 ], 1) . exclusion() ]) };
    return "$call OVER (@{[ partition() ]} $rest)";
}

sub collecting {
    my $column = pick(@plain);
    my $fractions = pick(0, 0.37, 1, q{'{0.9, NULL, 0.25}'::float8[]});
    my $scalar = $column eq 'tags' ? 'city' : $column;
    return pick(
        "percentile_disc($fractions) WITHIN GROUP (ORDER BY $scalar@{[ direction() ]})",
        "percentile_cont($fractions) WITHIN GROUP (ORDER BY @{[ pick(qw(many price small), q{id * interval '1.7 h'}), direction() ]})",
        "mode() WITHIN GROUP (ORDER BY $column@{[ direction() ]})",
        "array_agg($scalar ORDER BY @{[ pick(@columns) ]}, id)", 'array_agg(DISTINCT ' . pick(qw(few city)) . ')',
        q{string_agg(word, city ORDER BY id DESC)}, q{string_agg(DISTINCT city, '/')}) . filter();
}

sub grouped {
    my ($table) = @_;
    my ($x, $y, $z) = (pick('few', 'flag', 'many / 9'), pick(qw(city code skewed tags)), pick(qw(day price wide)));
    my $aggregates = join ', ', exact() . filter(), pick(exact(), collecting(), collecting(), 'count(DISTINCT doc)');
    return "SELECT $aggregates FROM $table" if chance(0.2);
    return "SELECT $y, $aggregates FROM $table GROUP BY 1" if $table eq 'large' || chance(0.3);
    return "SELECT $x, $y, $z, grouping($z, $x), $aggregates FROM $table GROUP BY "
      . pick(q{}, 'DISTINCT ')
      . pick("ROLLUP ($x, $y, $z)", "CUBE ($x, ($y, $z))", "$y, ROLLUP ($x, $z)",
        "GROUPING SETS ($x, $x, (), ROLLUP ($y, $z))")
      . pick(q{}, " HAVING $x IS NULL", ' HAVING count(*) > 2', " HAVING grouping($y) = 0");
}

sub sorted {
    my ($table) = @_;
    my $key = pick(@columns);
    my $order = join ', ', few(3, sub { pick(@columns) . direction() });
    return pick("SELECT id, word FROM $table ORDER BY $order, id" . pick(q{}, ' OFFSET 150', ' LIMIT 40000'),
        "SELECT DISTINCT ON ($key) id, word FROM $table ORDER BY $key, $order, id");
}

sub query {
    my ($table) = @_;
    return grouped($table) if chance(0.25);
    return sorted($table) if chance(0.12);
    return 'SELECT id, ' . join(', ', few(2, $table eq 'large' ? \&large_window : \&window)) . " FROM $table";
}

1;

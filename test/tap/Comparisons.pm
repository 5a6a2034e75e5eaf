# What the fuzzers of queries share: running a seed's script, and reading its verdicts.
package Comparisons;

use strict;
use warnings;

use Exporter qw(import);
use File::Basename qw(dirname);
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

our @EXPORT_OK = qw(test_comparisons);

# Each of the `lines` prints one verdict, after the `prelude`. Those that are keys of `totals` are
# counted there, and any other is a fault. A script that fails is left in the logs' folder.
sub test_comparisons {
    my ($node, $name, %script) = @_;
    my ($lines, $totals) = @script{qw(lines totals)};
    my $file = dirname($node->logfile) . "/$name.sql";
    append_to_file($file, join q{}, $script{prelude}, @{$lines});
    IPC::Run::run([ 'psql', '-XqAt', '-vON_ERROR_STOP=1', '-f', $file, $node->connstr('postgres') ],
        '>', \my $output, '2>', \my $errors);

    my @verdicts = grep { !/^\\set/ } split /\n/, $output;
    $totals->{$_}++ for grep { exists $totals->{$_} } @verdicts;
    my @faults = map { "$verdicts[$_]: $lines->[$_]" } grep { !exists $totals->{ $verdicts[$_] } } 0 .. $#verdicts;
    push @faults, $errors . ($lines->[@verdicts] // q{}) if $errors ne q{};
    return unlink $file if ok(!@faults, "$name gives heap's answers");
    diag(@faults);
    $node->stop('immediate', fail_ok => 1);
    return $node->start;
}

1;

# Runs each script and isolation spec in test/twins on heap tables, and then on holo tables whose
# rows are in the memtable, in segments, or anchored; a script also with segments laid out in rows.
# All must print the same.
#
# A script's rows are put in their place at each blank line, and a spec's by CALL place().
use strict;
use warnings;

use File::Basename qw(basename dirname);
use HoloNode;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('main', q{
    holo.enable_upkeep = off
    autovacuum = off
    max_prepared_transactions = 2
    allow_in_place_tablespaces = on
    search_path = 'public, twins'
    statement_timeout = 1min
    jit = off
}, extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->sql(slurp_file('test/twins/helpers/places.sql'));

my $tester = dirname($ENV{PG_REGRESS}) . '/../isolation/isolationtester';
my %programs = (sql => [ 'psql', '-XAt', '-f', q{-}, '-d' ], spec => [$tester]);

sub output_of {
    my ($kind, $input, $place) = @_;
    $node->sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC');
    my $method = $place eq 'heap' ? 'heap' : 'holo';
    local $ENV{PGOPTIONS} = "-c default_table_access_method=$method -c twins.place=$place";
    IPC::Run::run([ @{ $programs{$kind} }, $node->connstr('postgres') ], '<', \$input, '&>', \my $output)
      or BAIL_OUT("no end on $place: $input");
    append_to_file(dirname($node->logfile) . "/$place.out", $output);
    return [ split /\n/, $output ];
}

# So that a mistake in a test cannot pass as the same error four times, each says what heap does.
sub check_heap {
    my ($kind, $input, $output) = @_;
    if ($kind eq 'spec') {
        my @counts = map { my $mark = $_; scalar grep { /$mark/ } @{$output} } '<waiting', 'ERROR: ';
        return is("$counts[0] waits and $counts[1] errors", ($input =~ /^# Heap has (.*)\.$/m)[0], 'heap');
    }
    my @lines = split /\n/, $input;
    return is(join(q{ }, map { /^psql:<stdin>:(\d+): ERROR/ } @{$output}),
        join(q{ }, grep { $lines[ $_ - 1 ] =~ /-- fails$/ } 1 .. @lines), 'heap fails on the marked lines');
}

sub compare_places {
    my ($kind, $input) = @_;
    my ($extension) = $input =~ /^-- Needs the extension (\w+)/m;
    plan skip_all => "the extension $extension is not installed"
      if $extension && !$node->sql("SELECT 1 FROM pg_available_extensions WHERE name = '$extension'");
    $input =~ s/^$/CALL place();/gm if $kind eq 'sql';
    my $expected = output_of($kind, $input, 'heap');
    check_heap($kind, $input, $expected);
    is_deeply(output_of($kind, $input, $_), $expected, $_) for qw(memtable segments anchored), $kind eq 'sql' ? 'rows' : ();
    return;
}

for my $file (glob 'test/twins/*.s*') {
    subtest basename($file) => \&compare_places, $file =~ s/.*\.//r, slurp_file($file);
}

done_testing();

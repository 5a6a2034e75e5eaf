# MinIO behind test/s3/proxy.py, and the outside readers of what holo writes there. The test runner
# installs them for every test that uses this module.
#
#     my $s3 = HoloS3->start;
#     $node->sql($s3->server_sql('lake', keep_deleted => '0'));
#     $s3->faults({ match => '^GET .*parquet', fault => 'cut', times => 2 });
package HoloS3;

use strict;
use warnings;

use Carp qw(croak);
use Digest::SHA qw(hmac_sha256 hmac_sha256_hex sha256_hex);
use HTTP::Tiny;
use IPC::Open2 qw(open2);
use IPC::Run ();
use JSON::PP qw(decode_json encode_json);
use POSIX qw(strftime);
use PostgreSQL::Test::Utils;

# The result has the fields endpoint and tls_endpoint, which are the proxy's, direct_endpoint,
# ca_file, bucket, access_key_id and secret_access_key. The servers end when the test does.
sub start {
    my ($class) = @_;
    open2(my $output, my $input, qw(python3 -B test/s3/store.py),
        PostgreSQL::Test::Utils::tempdir());
    my $self = decode_json(<$output> // croak 'MinIO did not start');
    $self->{input} = $input;
    $self->{http} = HTTP::Tiny->new(map { $_ => undef } qw(proxy http_proxy https_proxy));
    return bless $self, $class;
}

# SQL for a server, with any further options, and a mapping for every role.
sub server_sql {
    my ($self, $name, %options) = @_;
    %options = (%{$self}{qw(endpoint bucket)}, %options);
    my $options = join ', ', map { "$_ '$options{$_}'" } sort keys %options;
    return "CREATE SERVER $name FOREIGN DATA WRAPPER holo_s3 OPTIONS ($options);"
      . $self->mapping_sql($name, 'PUBLIC');
}

sub mapping_sql {
    my ($self, $server, $role) = @_;
    return "CREATE USER MAPPING FOR $role SERVER $server OPTIONS (access_key_id "
      . "'$self->{access_key_id}', secret_access_key '$self->{secret_access_key}');";
}

# Replaces the faults. Each has `match`, a pattern for "METHOD TARGET"; optionally `times`; and
# `fault`, which is one of these:
#   500, 502, throttle, 429, timeout, deny, redirect, error_in_200   a reply made by the proxy
#   drop, hang                  the request never arrives; the connection closes, or stays open
#   lose_reply, cut, stall      it arrives; none or half of the reply comes back
sub faults {
    my ($self, @faults) = @_;
    return $self->steer(faults => \@faults);
}

# Adds this many seconds to each request, and ends the faults.
sub delay {
    my ($self, $seconds) = @_;
    return $self->steer(delay => 0 + $seconds);
}

sub steer {
    my ($self, %rules) = @_;
    $self->{http}->put("$self->{endpoint}/_proxy/rules", { content => encode_json(\%rules) })
      ->{success}
      or croak 'the proxy is gone';
    return;
}

# What came through the proxy since the last call: method, target, headers, fault and connection.
sub requests {
    my ($self) = @_;
    my @requests = @{ decode_json($self->{http}->get("$self->{endpoint}/_proxy/log")->{content}) };
    return @requests;
}

sub escape {
    my ($text) = @_;
    return $text =~ s/([^A-Za-z0-9._~-])/sprintf '%%%02X', ord $1/ger;
}

# Sends a signed request straight to MinIO, and returns the body of its reply.
sub call {
    my ($self, $method, $path, %request) = @_;
    my ($body, $parameters) = ($request{body} // '', $request{query} // {});
    my $time = strftime('%Y%m%dT%H%M%SZ', gmtime);
    my @scope = (substr($time, 0, 8), 'us-east-1', $request{service} // 's3', 'aws4_request');
    my $host = $self->{direct_endpoint} =~ s{.*/}{}r;
    my $query = join '&', map { "$_=" . escape($parameters->{$_}) } sort keys %$parameters;
    $path = escape($path) =~ s{%2F}{/}gr;
    my $canonical = join "\n", $method, $path, $query, "host:$host", "x-amz-date:$time", '',
      'host;x-amz-date', sha256_hex($body);
    my $key = "AWS4$self->{secret_access_key}";
    $key = hmac_sha256($_, $key) for @scope;
    my $scope = join '/', @scope;
    my $signature =
      hmac_sha256_hex(join("\n", 'AWS4-HMAC-SHA256', $time, $scope, sha256_hex($canonical)), $key);
    my %headers = (
        'x-amz-date' => $time,
        'x-amz-content-sha256' => sha256_hex($body),
        authorization => "AWS4-HMAC-SHA256 Credential=$self->{access_key_id}/$scope, "
          . "SignedHeaders=host;x-amz-date, Signature=$signature",
        %{ $request{headers} // {} });
    my $reply = $self->{http}->request($method, "$self->{direct_endpoint}$path?$query",
        { headers => \%headers, content => $body });
    $reply->{success} or croak "$method $path: $reply->{status} $reply->{content}";
    return $reply->{content} // '';
}

sub put {
    my ($self, $key, $bytes) = @_;
    return $self->call(PUT => "/$self->{bucket}/$key", body => $bytes);
}

sub get {
    my ($self, $key) = @_;
    return $self->call(GET => "/$self->{bucket}/$key");
}

sub remove {
    my ($self, $key) = @_;
    return $self->call(DELETE => "/$self->{bucket}/$key");
}

# The keys under a prefix, in order.
sub list {
    my ($self, $prefix) = @_;
    my %query = ('list-type' => 2, 'encoding-type' => 'url', prefix => $prefix // '');
    my @keys;
    while (1) {
        my $page = $self->call(GET => "/$self->{bucket}", query => \%query);
        push @keys, map { tr/+/ /r =~ s/%(..)/chr hex $1/ger } $page =~ m{<Key>(.*?)</Key>}g;
        ($query{'continuation-token'}) = $page =~ m{<NextContinuationToken>(.*?)<} or last;
    }
    return @keys;
}

# The keys of multipart uploads that are neither finished nor aborted.
sub uploads {
    my ($self) = @_;
    my @keys = $self->call(GET => "/$self->{bucket}", query => { uploads => '' }) =~
      m{<Key>(.*?)</Key>}g;
    return @keys;
}

# An access key id, a secret and a session token.
sub temporary_key {
    my ($self) = @_;
    my $reply = $self->call(
        POST => '/',
        service => 'sts',
        headers => { 'content-type' => 'application/x-www-form-urlencoded' },
        body => 'Action=AssumeRole&Version=2011-06-15');
    return map { $reply =~ m{<$_>(.*?)<} } qw(AccessKeyId SecretAccessKey SessionToken);
}

sub output_of {
    my ($input, @command) = @_;
    my ($output, $errors);
    IPC::Run::run(\@command, \$input, \$output, \$errors) or croak "$command[0]: $errors";
    chomp $output;
    return $output;
}

# Runs SQL in DuckDB, and gives rows as psql does. Called on a started store, it can read s3://.
sub duckdb {
    my ($self, $sql) = @_;
    my $setup = 'SET autoinstall_known_extensions = false;';
    $setup .= sprintf "\n.output /dev/null\nLOAD httpfs; CREATE SECRET (TYPE s3, KEY_ID '%s', "
      . "SECRET '%s', ENDPOINT '%s', URL_STYLE 'path', USE_SSL false);\n.output\n",
      @{$self}{qw(access_key_id secret_access_key)}, $self->{direct_endpoint} =~ s{.*/}{}r
      if ref $self;
    # conda-forge cannot sign its build of httpfs.
    return output_of("$setup\n$sql", $ENV{DUCKDB}, ref $self ? '-unsigned' : (),
        qw(-init /dev/null -bail -list -noheader -nullvalue), '');
}

# Runs Python that has pyiceberg and pyarrow. Its variable `properties` configures PyIceberg for
# the store, if it is called on a started one.
sub python {
    my ($self, $code, @arguments) = @_;
    my $properties = encode_json(
        ref $self
        ? {
            's3.endpoint' => $self->{direct_endpoint},
            's3.region' => 'us-east-1',
            's3.access-key-id' => $self->{access_key_id},
            's3.secret-access-key' => $self->{secret_access_key},
          }
        : {});
    local $ENV{AWS_EC2_METADATA_DISABLED} = 'true';
    return output_of("properties = $properties\n$code", $ENV{PYICEBERG}, '-B', '-', @arguments);
}

1;

# shellcheck shell=bash
# What the tasks share: Debian's packages, a private copy of PostgreSQL, and servers that run on it.
# Sourcing this moves to the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
umask 022

# Neither the calling make nor the caller's own server may reach into what runs here.
unset MAKEFLAGS MFLAGS MAKELEVEL
unset PGHOST PGHOSTADDR PGPORT PGUSER PGDATABASE PGDATA PGSERVICE PGOPTIONS
export LC_ALL=C.UTF-8

say() {
    printf '== %s\n' "$*"
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@" || die "this must run as root: $*"
    fi
}

# PostgreSQL refuses to run as root. Prints who runs it instead.
stand_in() {
    id --user --name postgres 2>/dev/null || echo nobody
}

as_server_user() {
    if ((EUID == 0)); then
        setpriv --reuid="$(stand_in)" --regid="$(id --group "$(stand_in)")" --clear-groups \
            env HOME=/nonexistent "$@"
    else
        "$@"
    fi
}

# Empties or creates a folder that the server's user can write.
fresh_server_folder() {
    rm -rf "$1"
    mkdir -p "$1"
    ((EUID != 0)) || chown "$(stand_in):" "$1"
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# A source that cannot be reached matters only if a package is then missing.
update_package_lists() {
    as_root apt-get update -qq >&2 || true
}

need_packages() {
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs a package from conda-forge, with any further ones, into a folder of its own.
need_conda_package() {
    local package=$1 folder=$2
    [[ ! -d $folder/bin ]] || return 0
    command -v micromamba >/dev/null || die "micromamba is needed to install $package"
    say "installing $package"
    micromamba create --yes --quiet --prefix "$(realpath -m "$folder")" \
        --override-channels --channel conda-forge "$package" "${@:3}"
}

# Each of these exports the path of a program from conda-forge, unless the caller has set it.
need_minio() {
    local folder
    need_packages python3 openssl
    [[ -z ${MINIO:-} ]] || return 0
    folder=$(server_workspace conda)/minio
    need_conda_package minio-server "$folder"
    export MINIO=$folder/bin/minio
}

need_valkey() {
    local folder
    [[ -z ${VALKEY_SERVER:-} ]] || return 0
    folder=$(server_workspace conda)/valkey
    need_conda_package valkey-server "$folder"
    export VALKEY_SERVER=$folder/bin/valkey-server
}

need_duckdb() {
    local folder
    [[ -z ${DUCKDB:-} ]] || return 0
    folder=$(server_workspace conda)/duckdb
    need_conda_package duckdb-cli "$folder" duckdb-extension-httpfs
    export DUCKDB=$folder/bin/duckdb
}

need_pyiceberg() {
    local folder
    [[ -z ${PYICEBERG:-} ]] || return 0
    folder=$(server_workspace conda)/pyiceberg
    need_conda_package pyiceberg "$folder" pyarrow sqlalchemy psycopg2
    export PYICEBERG=$folder/bin/python
}

# Left alone, Debian's package would create a system cluster and start it.
need_debian_server() {
    local setting=/etc/postgresql-common/createcluster.d/holo.conf
    ! is_installed "postgresql-$1" || return 0
    as_root mkdir -p "${setting%/*}"
    echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
    (
        trap 'as_root rm "$setting"' EXIT
        need_packages "postgresql-$1"
    )
}

debian_major_version() {
    local major
    for major in 15 16 17 18; do
        if is_installed "postgresql-$major"; then
            echo "$major"
            return
        fi
    done
    update_package_lists
    apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p'
}

# Installs what compiling needs. PG_CONFIG is Debian's, unless the caller has set it.
need_toolchain() {
    command -v dpkg-query >/dev/null || die "this task needs Debian or a system derived from it"
    need_packages gcc make libc6-dev libzstd-dev liblz4-dev libsnappy-dev zlib1g-dev libbrotli-dev \
        libpcre2-dev libxxhash-dev libicu-dev libcurl4-openssl-dev libssl-dev libexpat1-dev \
        libjansson-dev liburing-dev
    if [[ -z ${PG_CONFIG:-} ]]; then
        local major
        major=$(debian_major_version)
        need_debian_server "$major"
        need_packages "postgresql-server-dev-$major"
        PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
    fi
    PG_CONFIG=$(command -v "$PG_CONFIG") || die "PG_CONFIG names no program"
    PG_CONFIG=$(realpath --no-symlinks "$PG_CONFIG")
}

need_english_locale() {
    [[ $(locale -a) != *en_US.utf8* ]] || return 0
    need_packages locales
    as_root localedef --inputfile=en_US --charmap=UTF-8 en_US.UTF-8
}

# Prints the full path of build/NAME, which it creates. Where the server's user cannot reach the
# checkout, that is a link to a temporary folder.
server_workspace() {
    local folder=build/$1
    mkdir -p build
    if [[ ! -d $folder ]]; then
        rm -f "$folder"
        if as_server_user test -x "$(realpath build)"; then
            mkdir "$folder"
        else
            ln -s "$(mktemp --directory /tmp/holo.XXXXXX)" "$folder"
            chmod 755 "$folder/"
        fi
    fi
    realpath "$folder"
}

# Prints a name for PG_CONFIG's installation, such as pg15-3f2a9c.
installation_name() {
    local version digest
    version=$("$PG_CONFIG" --version)
    digest=$(md5sum <<<"$PG_CONFIG $version${TSAN:+ with ThreadSanitizer}")
    version=${version#PostgreSQL }
    echo "pg${version%%[!0-9]*}-${digest:0:6}"
}

# PostgreSQL is not instrumented, so the sanitizer is preloaded. It deadlocks in gettext unless it
# starts before any other library, and fails with wide address randomization. A race ends the
# backend, with a report in the server's log.
put_under_thread_sanitizer() {
    local server=$1/postgres starter=$1/sanitizer.so
    gcc -xc - -fsanitize=thread -shared -fPIC -Wl,-z,initfirst -o "$starter" <<<'void f(void) {}'
    mv "$server" "$server-plain"
    cat >"$server" <<SCRIPT
#!/usr/bin/env -S setarch --addr-no-randomize bash
export LD_PRELOAD="$(gcc -print-file-name=libtsan.so) $starter"
export TSAN_OPTIONS="halt_on_error=1 report_signal_unsafe=0"
exec -a "\$0" "\$0-plain" "\$@"
SCRIPT
    chmod a+rx "$server"
}

# Builds holo, installs it in a copy of PostgreSQL under the given folder, and puts that first on
# the PATH. PostgreSQL finds its files relative to its programs, so the copy keeps their layout.
# Sets `stage` to the root of that layout.
stage_postgres() {
    local objects folders
    stage=$1/$(installation_name)
    objects=build/objects-$(installation_name)
    mapfile -t folders < <("$PG_CONFIG" --bindir --pkglibdir --sharedir)
    if [[ -d ${folders[0]}/../conda-meta ]]; then
        [[ -z ${TSAN:-} ]] || die "TSAN needs a PostgreSQL that can be copied, which conda's cannot"
        say "conda's PostgreSQL cannot be copied, so holo goes into ${folders[0]%/*} itself"
        stage=
    elif [[ ! -e $stage/complete ]]; then
        mkdir -p "$stage"
        cp --recursive --parents --preserve=links "${folders[@]}" "$stage"
        chmod -R a+rX "$stage"
        [[ -z ${TSAN:-} ]] || put_under_thread_sanitizer "$stage${folders[0]}"
        touch "$stage/complete"
    fi
    say "building holo for $("$PG_CONFIG" --version)"
    mkdir -p "$objects"
    make --silent --jobs="$(nproc)" -C "$objects" -f ../../Makefile \
        PG_CONFIG="$PG_CONFIG" DESTDIR="$stage" install \
        ${TSAN:+OPTIMIZE=-O1 PROFILE=-fsanitize=thread COPT=}
    PATH=$stage${folders[0]}:$PATH
}

# Creates a cluster in FOLDER/data. Further arguments go to initdb.
create_server() {
    local folder=$1
    shift
    fresh_server_folder "$folder"
    (cd "$folder" && as_server_user initdb --pgdata=data --username=postgres --auth=trust \
        --encoding=UTF8 --no-sync "$@" >/dev/null)
}

# Starts FOLDER's server with holo, and aims clients at it. Further arguments are settings. It
# listens only on a socket in a private folder, which is in /tmp since sockets' paths are short.
start_server() {
    local folder=$1 socket setting options
    shift
    socket=$(as_server_user mktemp --directory /tmp/holo-socket.XXXXXX)
    echo "$socket" >"$folder/socket"
    options="-k $socket -p 5432 -c listen_addresses= -c shared_preload_libraries=holo"
    for setting; do
        options+=" -c $setting"
    done
    (cd "$folder" && as_server_user pg_ctl start --silent --pgdata=data --log=server.log \
        --options="$options") || die "the server did not start: see $folder/server.log"
    use_server "$folder"
}

use_server() {
    PGHOST=$(<"$1/socket")
    export PGHOST PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

# Prints the folder of the programs that FOLDER's server was started from.
server_programs() {
    local command
    command=$(<"$1/data/postmaster.opts")
    echo "${command%%/postgres \"*}"
}

# Stops FOLDER's server, if it runs.
stop_server() {
    local folder=$1
    [[ -e $folder/socket ]] || return 0
    if [[ -e $folder/data/postmaster.pid ]]; then
        (cd "$folder" && as_server_user "$(server_programs "$folder")/pg_ctl" stop --silent \
            --pgdata=data --mode=fast) || true
    fi
    rm -rf "$(<"$folder/socket")" "$folder/socket"
}

# shellcheck shell=bash
# Finds the programs that the tests need, and installs those that are missing under target/tools.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${ATTACHE_TOOLS:-$root/target/tools}

missing() {
    echo "The tests need $1" >&2
    exit 1
}

# Succeeds only where it may install without asking: as root on Debian or Ubuntu.
apt_install() {
    [[ $EUID -eq 0 ]] && command -v apt-get >/dev/null &&
        apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

need_postgres() {
    if ! command -v initdb >/dev/null; then
        compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql ||
            missing "PostgreSQL 14 or later, with initdb on the PATH: 'apt install postgresql' or 'brew install postgresql'."
        PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1):$PATH
    fi
}

# PostgreSQL refuses to run as root.
as_database_user() {
    if [[ $EUID -eq 0 ]]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

# conda_install DIRECTORY PACKAGE
conda_install() {
    local installer
    installer=$(command -v micromamba mamba conda | head -1) || true
    [[ -n $installer ]] && "$installer" create -q -y -p "$tools/$1" -c conda-forge "$2" >/dev/null
}

need_minio() {
    PATH=$PATH:$tools/minio/bin
    command -v minio >/dev/null || conda_install minio minio-server ||
        missing "MinIO, with minio on the PATH: 'micromamba install -c conda-forge minio-server' or 'brew install minio'."
}

need_weed() {
    PATH=$PATH:$tools/seaweedfs/bin
    command -v weed >/dev/null || conda_install seaweedfs seaweedfs ||
        missing "SeaweedFS, with weed on the PATH: 'micromamba install -c conda-forge seaweedfs'."
}

need_wrk() {
    command -v wrk >/dev/null || apt_install wrk || missing "wrk: 'apt install wrk'."
}

# Unpacked, since installing the package would start a web server on a public port.
need_nginx() {
    PATH=$PATH:/usr/sbin:$tools/nginx/usr/sbin
    command -v nginx >/dev/null && return
    [[ $EUID -ne 0 ]] || apt-get update -qq || true
    (mkdir -p "$tools/nginx" && cd "$tools/nginx" && apt-get download -qq nginx && dpkg -x nginx_*.deb .) &&
        command -v nginx >/dev/null || missing "nginx with its dav module, on the PATH: 'apt install nginx'."
}

# Keeps the virtual environment $1 in step with the requirements file $2.
python_environment() {
    local environment=$tools/$1 requirements=$root/$2
    if ! cmp -s "$requirements" "$environment/requirements.txt"; then
        python3 -m venv "$environment" || { apt_install python3-venv && python3 -m venv "$environment"; } ||
            missing "Python 3.11 or later with venv: 'apt install python3-venv'."
        "$environment/bin/pip" install -q --disable-pip-version-check -r "$requirements"
        cp "$requirements" "$environment/"
    fi
    PATH=$environment/bin:$PATH
}

# Puts a Python with the example's packages and the linters first on the PATH.
need_python() {
    python_environment python scripts/requirements.txt
}

need_schemathesis() {
    python_environment schemathesis checks/requirements.txt
}

need_program() {
    command -v "$1" >/dev/null || apt_install "$2" || missing "$1: 'apt install $2'."
}

need_root() {
    [[ $EUID -eq 0 ]] || missing "root, $1."
}

need_browser() {
    command -v npm >/dev/null || apt_install npm || missing "Node 20 or later with npm."
    CHROMIUM=${CHROMIUM:-/usr/bin/chromium}
    [[ -x $CHROMIUM ]] || apt_install chromium fonts-dejavu-core ||
        missing "Chromium: 'apt install chromium', or its path in CHROMIUM."
    export CHROMIUM
    [[ $root/web/node_modules -nt $root/web/package-lock.json ]] || npm --prefix "$root/web" ci --silent
}

# Unpacked, since installing the package would bring its updater, which fetches signatures.
need_clamd() {
    PATH=$PATH:/usr/sbin:$tools/clamd/usr/sbin
    clamd --help >/dev/null 2>&1 && return
    [[ $EUID -ne 0 ]] || apt-get update -qq || true
    # shellcheck disable=SC2046
    (apt_install $(apt-cache depends clamav-daemon | awk '/Depends: lib/ { print $2 }') &&
        mkdir -p "$tools/clamd" && cd "$tools/clamd" && apt-get download -qq clamav-daemon && dpkg -x clamav-daemon_*.deb .) &&
        command -v clamd >/dev/null || missing "clamd, on the PATH: 'apt install clamav-daemon' or 'brew install clamav'."
}

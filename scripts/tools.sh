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

need_pgbouncer() { need_unpacked pgbouncer pgbouncer; }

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

# need_conda_program PROGRAM PACKAGE
need_conda_program() {
    PATH=$PATH:$tools/$1/bin
    command -v "$1" >/dev/null || conda_install "$1" "$2" ||
        missing "$1 on the PATH: 'micromamba install -c conda-forge $2'."
}

# need_unpacked PROGRAM PACKAGE, for a package that would start a service if it were installed.
need_unpacked() {
    PATH=$PATH:/usr/sbin:$tools/$1/usr/sbin
    command -v "$1" >/dev/null && ! ldd "$(command -v "$1")" | grep -q 'not found' && return
    [[ $EUID -ne 0 ]] || apt-get update -qq || true
    # shellcheck disable=SC2046
    apt_install $(apt-cache depends "$2" | awk '/Depends: lib/ { print $2 }') || true
    (mkdir -p "$tools/$1" && cd "$tools/$1" && apt-get download -qq "$2" && dpkg -x "$2"_*.deb .) &&
        command -v "$1" >/dev/null || missing "$1 on the PATH: 'apt install $2'."
}

need_minio() { need_conda_program minio minio-server; }
need_weed() { need_conda_program weed seaweedfs; }
need_rclone() { need_conda_program rclone rclone; }
need_wrk() { need_program wrk wrk; }
need_nginx() { need_unpacked nginx nginx; }
need_clamd() { need_unpacked clamd clamav-daemon; }
# The server uses the first two. The others make and read files for the tests and the benchmark.
need_converters() {
    need_program ffmpeg ffmpeg && need_program vips libvips-tools &&
        need_program exiftool libimage-exiftool-perl && need_program tiffcp libtiff-tools &&
        need_program pdftoppm poppler-utils
}
need_zip_readers() { need_program javac default-jdk-headless && need_program unzip unzip; }

# Keeps the virtual environment $1 in step with the requirements file $2, on python3 or else the Python $3.
python_environment() {
    local environment=$tools/$1 requirements=$root/$2 python=${3:-python3}
    if ! cmp -s "$requirements" "$environment/requirements.txt"; then
        "$python" -m venv "$environment" || { apt_install python3-venv && "$python" -m venv "$environment"; } ||
            missing "Python 3.11 or later with venv: 'apt install python3-venv'."
        (cd "$root" && "$environment/bin/pip" install -q --disable-pip-version-check -r "$requirements")
        cp "$requirements" "$environment/"
    fi
    PATH=$environment/bin:$PATH
}

# Puts a Python with the client, Django's long-term release and the linters first on the PATH.
need_python() {
    python_environment python scripts/requirements.txt
}

# The same with the newest Django, which needs Python 3.12.
need_newest_django() {
    local python=python3
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
        python=$tools/python3.13/bin/python3.13
        [[ -x $python ]] || conda_install python3.13 python=3.13 || missing "Python 3.12 or later as python3."
    fi
    python_environment newest-django scripts/requirements-newest-django.txt "$python"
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
    # Optional. It opens a page in a third of the time, and lacks only the viewer of PDFs.
    command -v chromium-headless-shell >/dev/null || apt_install chromium-headless-shell || true
    [[ $root/web/node_modules -nt $root/web/package-lock.json ]] || npm --prefix "$root/web" ci --silent
}

# shellcheck shell=bash
# Installs pinned packages into a cache below target/, or into $TOOLGATE_PARTS.
# Sourcing this moves to the repository's root.

if [[ -v TOOLGATE ]]; then TOOLGATE=$(realpath --canonicalize-existing "$TOOLGATE"); fi
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

export TOOLGATE_PARTS=${TOOLGATE_PARTS:-$PWD/target/parts}
export PATH=$TOOLGATE_PARTS/python/bin:$TOOLGATE_PARTS/conda/bin:$TOOLGATE_PARTS/debian/usr/bin:$PATH
export PYTHONPYCACHEPREFIX=$TOOLGATE_PARTS/pycache
# With that prefix Python ignores the bytecode that came with it. If it could write none, it would compile at every start.
unset PYTHONDONTWRITEBYTECODE
mkdir -p "$TOOLGATE_PARTS"

# provide NAME INSTALLER MANIFEST: fills $TOOLGATE_PARTS/NAME, unless it was filled from the same manifest.
provide() (
  prefix=$TOOLGATE_PARTS/$1
  exec 9>"$prefix.lock"
  flock 9
  cmp -s "$3" "$prefix/.manifest" && return
  echo "installing $3" >&2
  rm -rf "$prefix"
  "$2" "$prefix" "$3" >&2
  cp "$3" "$prefix/.manifest"
)

from_conda() {
  micromamba create --yes --quiet --prefix "$1" --file "$2"
}

from_npm() {
  mkdir "$1"
  cp "$2" "$1/package.json"
  npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
}

# For a package with a hundred dependencies, on which pip spends a minute.
from_pypi_with_uv() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet uv==0.13.8
  "$1/bin/uv" pip install --quiet --no-cache --python "$1/bin/python" --requirement "$2"
}

# Unpacked only, because installing a server's package would start it on every address.
from_debian() (
  mapfile -t packages <"$2"
  mkdir "$1"
  cd "$1" || exit
  apt-get update -qq
  apt-get download -qq -o APT::Sandbox::User=root "${packages[@]}"
  for package in ./*.deb; do dpkg-deb --extract "$package" .; done
)

# provide_debian_packages NAME...: installs those that are missing, system-wide, which needs root.
provide_debian_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing ${missing[*]}" >&2
  apt-get update -qq >&2
  # A machine that has just booted may still be installing its own updates.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=600 \
    "${missing[@]}" >&2
}

# Cargo needs CA roots to download crates, and a C compiler to link and to build those that are written in C.
provide_build_tools() {
  provide_debian_packages ca-certificates gcc libc6-dev
}

provide_test_parts() {
  provide_build_tools
  provide_debian_packages buildah chromium dpkg-dev git iproute2 mount shellcheck sqlite3 systemd
  # Debian's own Python cannot make a virtual environment without this package.
  python3 -c 'import ensurepip' 2>/dev/null || provide_debian_packages python3-venv
  provide python from_pypi tests/real/requirements.txt
  provide python-sdk-1 from_pypi tests/real/clients/requirements-1.txt
  provide prefect from_pypi_with_uv tests/real/parts/requirements-prefect.txt
  provide conda from_conda tests/real/environment.yml
  provide debian from_debian tests/real/debian-unpacked.txt
  # Node and npm have come with the conda packages.
  provide npm from_npm tests/real/package.json
  # Node looks for a module's imports only in the directories above it.
  ln -sfn "$TOOLGATE_PARTS/npm/node_modules" tests/real/node_modules
}

# provide_binary debug|release: builds $TOOLGATE, unless one was given.
provide_binary() {
  [[ -v TOOLGATE ]] || cargo build --locked --profile "${1/debug/dev}"
  TOOLGATE=$(realpath "${TOOLGATE:-${CARGO_TARGET_DIR:-target}/$1/toolgate}")
  export TOOLGATE
}

# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and points Cargo at a folder outside the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/semel
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
cd "$root" || exit

# install_packages PACKAGE...
install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so make sure that you have the likes of: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# conda_package NAME[=VERSION]: installs it from conda-forge into the cache, and prints its folder.
conda_package() {
  local folder=$cache/${1%%=*} conda
  if [[ $(cat "$folder/.installed" 2>/dev/null) != "$1" ]]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return
    echo "Installing $1 from conda-forge into $folder" >&2
    rm -rf "$folder"
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$1" >&2 || return
    echo "$1" >"$folder/.installed"
  fi
  echo "$folder"
}

prepare_build() {
  local rocksdb
  install_packages build-essential pkg-config libclang-dev libssl-dev zlib1g-dev libcurl4-openssl-dev
  [[ -z ${ROCKSDB_LIB_DIR:-} ]] || return 0
  # The version that the `rocksdb` crate binds.
  if rocksdb=$(conda_package rocksdb=11.8.1); then
    export ROCKSDB_LIB_DIR=$rocksdb/lib
  else
    echo "RocksDB will be compiled, which takes a while. With micromamba or conda on PATH, a prebuilt one is used." >&2
  fi
}

# What Kafka and Flink need. Their jars come from Maven Central on first use.
prepare_java() {
  install_packages time procps
  if ! command -v javac >/dev/null || ! command -v mvn >/dev/null; then
    # Kafka needs Java 17, which is not the default everywhere.
    install_packages maven
    if apt-cache show openjdk-17-jdk-headless >/dev/null 2>&1; then
      install_packages openjdk-17-jdk-headless
    else
      install_packages default-jdk-headless
    fi
  fi
  classpath kafka >/dev/null
}

prepare_minio() {
  MINIO=${MINIO:-$(conda_package minio-server)/bin/minio} || {
    echo "This needs MinIO: put micromamba or conda on PATH, or name the program in MINIO." >&2
    return 1
  }
  export MINIO
}

# classpath NAME: fetches and compiles what scripts/java/NAME holds, and prints its class path.
classpath() {
  local sources=$root/scripts/java/$1 folder
  folder=$cache/java/$1-$(cat "$sources"/* | cksum | cut -d' ' -f1)
  mkdir -p "$folder"
  (
    flock 9
    [[ ! -e $folder/ready ]] || exit 0
    echo "Fetching the jars of $1 into $folder" >&2
    cp "$sources/pom.xml" "$folder"
    mvn --quiet --batch-mode --file "$folder/pom.xml" dependency:copy-dependencies -DoutputDirectory=jars >&2 || exit
    if compgen -G "$sources/*.java" >/dev/null; then javac -cp "$folder/jars/*" -d "$folder" "$sources"/*.java || exit; fi
    touch "$folder/ready"
  ) 9>"$folder/lock" && echo "$folder:$folder/jars/*"
}

# shellcheck shell=bash
# Downloads, and what is derived from them, each in its own folder of the cache.

# cached NAME RECIPE CMD...: runs `CMD... FOLDER` unless the folder was last made from the same recipe.
cached() {
  local folder=$CACHE/$1 recipe=$2
  shift 2
  [ "$(cat "$folder.recipe" 2>/dev/null)" != "$recipe" ] || return 0
  say "Preparing ${folder##*/}"
  rm -rf "$folder" "$folder.recipe"
  mkdir -p "$CACHE"
  "$@" "$folder"
  echo "$recipe" >"$folder.recipe"
}

conda_create() {
  local packages tool
  read -ra packages <<<"$1"
  tool=$(command -v micromamba || command -v conda) ||
    die "micromamba is missing: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  CONDA_PKGS_DIRS=$CACHE/conda-packages "$tool" create -y -q -p "$2" --override-channels -c conda-forge \
    "${packages[@]}" >&2
}

# conda_fetch NAME PACKAGES [PROGRAM...]: only the named programs go on PATH, as the rest would shadow the system's.
conda_fetch() {
  local name=$1 program
  cached "$name" "$2" conda_create "$2"
  shift 2
  mkdir -p "$CACHE/bin"
  for program; do
    [ -L "$CACHE/bin/$program" ] || ln -s "$CACHE/$name/bin/$program" "$CACHE/bin/$program"
  done
}

maven_copy() {
  # The system's store has any certificate authority that this network adds.
  local options='' store=/etc/ssl/certs/java/cacerts
  [ ! -r $store ] || options=-Djavax.net.ssl.trustStore=$store
  JAVA_HOME=$CACHE/java/lib/jvm MAVEN_OPTS="${MAVEN_OPTS:-} $options" "$CACHE/java/bin/mvn" -B -q -f "$1" \
    "-Dmaven.repo.local=$CACHE/maven-repository" "-DoutputDirectory=$2" \
    org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies >&2
}

# maven_fetch NAME: the libraries of config/maven/NAME.xml.
maven_fetch() {
  conda_fetch java "$JAVA_PACKAGES"
  cached "$1" "$(cksum <"$CONFIG/maven/$1.xml")" maven_copy "$CONFIG/maven/$1.xml"
}

make_registry() {
  maven_copy "$CONFIG/maven/registry.xml" "$1"
  tar -xzf "$1"/*.tar.gz -C "$1"
  rm "$1"/*.tar.gz
  mv "$1"/*-runner.jar "$1/registry.jar"
}

fetch_lint() { conda_fetch lint "$LINT_PACKAGES" helm prometheus shellcheck; }

# conda-forge's Prometheus lacks promtool. Unpacking Debian's package installs no service.
make_promtool() {
  has apt-get || die "promtool is missing: it comes with Prometheus (https://prometheus.io/download/)"
  if is_root; then apt_update; fi
  mkdir -p "$1"
  # Newer releases have it in a package of its own.
  (cd "$1" && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; })
  dpkg-deb -x "$1"/*.deb "$1"
  rm "$1"/*.deb
  ln -sf "$1/usr/bin/promtool" "$CACHE/bin/promtool"
}

fetch_servers() {
  conda_fetch "postgres-$NEWEST_POSTGRES" "$(postgres_packages "$NEWEST_POSTGRES")" psql pgbench pg_recvlogical
  cached pki "$(declare -f make_server_certificates | cksum)" make_server_certificates
  postgres_fetch "$PG_VERSION"
  kafka_fetch
}

fetch_tests() {
  local version
  fetch_servers
  fetch_lint
  for version in $POSTGRES_VERSIONS; do postgres_fetch "$version"; done
  has promtool || cached promtool debian make_promtool
  maven_fetch debezium
  maven_fetch file-connector
  cached registry "$(cksum <"$CONFIG/maven/registry.xml")" make_registry
}

fetch_cluster() {
  install_cluster_packages
  fetch_lint
  conda_fetch kubernetes "$KUBERNETES_PACKAGES" kubectl
  cached pause "$(cksum <"$CONFIG/pause.rs")" make_pause_image
}

fetch() {
  local what
  [ $# -gt 0 ] || set -- tests cluster
  for what; do
    case $what in
      servers | tests | cluster | lint) "fetch_$what" ;;
      *) die "cannot fetch '$what'; choose servers, tests, cluster or lint" ;;
    esac
  done
}

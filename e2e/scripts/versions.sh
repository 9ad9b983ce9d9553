# shellcheck shell=bash disable=SC2034
# conda-forge packages. Java libraries are pinned in e2e/config/maven/.

KUBERNETES_PACKAGES="kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 coredns=1.8.4"
LINT_PACKAGES="kubernetes-helm=4.2.0 prometheus=2.34.0 shellcheck=0.11.0"
JAVA_PACKAGES="openjdk=21.0.10 maven=3.9.16"

POSTGRES_VERSIONS="14 15 16 17 18"
NEWEST_POSTGRES=18

postgres_packages() {
  case $1 in
    14) echo postgresql=14.23 pgvector=0.3.2 ;;
    15) echo postgresql=15.18 pgvector=0.5.1 ;;
    16) echo postgresql=16.14 pgvector=0.7.4 ;;
    17) echo postgresql=17.10 pgvector=0.8.1 ;;
    18) echo postgresql=18.6 pgvector=0.8.1 ;;
    *) die "PostgreSQL $1 is not supported; choose one of $POSTGRES_VERSIONS" ;;
  esac
}

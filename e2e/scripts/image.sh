# shellcheck shell=bash
# Container images, built without a registry, and the operator's release.

# build_image NAME CONTEXT ARGS...
build_image() {
  local name=$1 context=$2
  shift 2
  stack_buildah bud --quiet --pull-never -t "$name" "$@" "$context" >/dev/null
}

# A mount namespace of its own keeps the storage driver's mounts off the host.
stack_buildah() {
  unshare --mount --net buildah --root "$STATE/images" --runroot "$STATE/images-run" --storage-driver overlay "$@"
}

make_pause_image() {
  mkdir -p "$1"
  rustc -O -C target-feature=+crt-static -C strip=symbols -o "$1/pause" "$CONFIG/pause.rs"
  printf 'FROM scratch\nCOPY pause /pause\nUSER 65535:65535\nENTRYPOINT ["/pause"]\n' >"$1/Dockerfile"
  build_image localhost/pause:stack "$1"
  stack_buildah push --quiet localhost/pause:stack "docker-archive:$1/image.tar:localhost/pause:stack"
}

# Builds the binary, and puts it on the stack's PATH.
install_binary() {
  local folder=$PROFILE
  [ "$PROFILE" != dev ] || folder=debug
  require_build_tools
  say "Building tailrace ($PROFILE)"
  (cd "$ROOT" && cargo build --profile "$PROFILE" --bin tailrace)
  mkdir -p "$STATE/bin"
  cp "$TARGET/$folder/tailrace" "$STATE/bin/tailrace.new"
  mv "$STATE/bin/tailrace.new" "$STATE/bin/tailrace"
}

# A binary built on the host needs the host's libraries, so the runtime base is made of exactly those.
make_runtime_base() {
  local context=$STATE/runtime-base library
  rm -rf "$context"
  mkdir -p "$context/root"
  for library in $(ldd "$STATE/bin/tailrace" | grep -o '/[^ ]*'); do
    cp --parents --dereference "$library" "$context/root"
  done
  printf 'FROM scratch\nCOPY root/ /\n' >"$context/Dockerfile"
  build_image localhost/runtime-base:stack "$context"
}

load_image() {
  local image=$IMAGE_REPOSITORY:$1 archive=$STATE/image.tar
  say "Building $image"
  make_runtime_base
  build_image "$image" "$STATE/bin" -f "$ROOT/Dockerfile" --target prebuilt \
    --build-arg RUNTIME_BASE=localhost/runtime-base:stack
  rm -f "$archive"
  stack_buildah push --quiet "$image" "docker-archive:$archive:$image"
  in_node ctr -n k8s.io images import - <"$archive" >/dev/null
  stack_buildah rmi --all --force >/dev/null
  rm "$archive"
}

operator_install() {
  local tag
  daemon_running node || die "Kubernetes is not running; start it with 'e2e/stack up'"
  install_binary
  tag=$(cat "$STATE/bin/tailrace" "$ROOT/Dockerfile" | cksum | cut -d' ' -f1)
  tag=build-$tag
  [ "$(cat "$NODE/image" 2>/dev/null)" = "$IMAGE_REPOSITORY:$tag" ] || load_image "$tag"
  echo "$IMAGE_REPOSITORY:$tag" >"$NODE/image"
  say "Installing the chart"
  kubernetes_env
  in_network helm upgrade --install tailrace "$ROOT/helm/tailrace" -n tailrace-system --create-namespace \
    -f "$CONFIG/values.yaml" --set "image.repository=$IMAGE_REPOSITORY,image.tag=$tag" >/dev/null
  in_network kubectl -n tailrace-system rollout status deployment --timeout=3m >/dev/null
  wait_for "kubectl to learn the three kinds" kinds_known
}

# This also renews kubectl's list of kinds, which an unknown category, as in `kubectl get tailrace`, does not.
kinds_known() { [ "$(in_network kubectl api-resources --categories=tailrace -o name | wc -l)" -eq 3 ]; }

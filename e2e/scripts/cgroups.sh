# shellcheck shell=bash
# The node's control groups, on hosts with either version. Their folders are listed in $STATE/cgroups.

cgroup_v2() { [ -f /sys/fs/cgroup/cgroup.controllers ]; }

# Prints "CONTROLLERS PATH" for each version 1 hierarchy of this process.
v1_hierarchies() { awk -F: '$2 != "" { print $2, $3 }' /proc/self/cgroup; }

delegate_controllers() { sed 's/[^ ]*/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"; }

cgroups_create() {
  local controllers path parent file
  if cgroup_v2; then
    # A version 2 group that holds processes cannot delegate, so ours cannot sit below the caller's.
    delegate_controllers /sys/fs/cgroup
    mkdir "/sys/fs/cgroup/$NETNS"
    echo "/sys/fs/cgroup/$NETNS" >"$STATE/cgroups"
    return
  fi
  # Below the caller's own groups, so that its limits still hold.
  while read -r controllers path; do
    parent=/sys/fs/cgroup/${controllers#name=}${path%/}
    mkdir "$parent/$NETNS"
    echo "$parent/$NETNS" >>"$STATE/cgroups"
    [ "$controllers" = cpuset ] || continue
    for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/$NETNS/$file"; done
  done < <(v1_hierarchies)
}

cgroups_join() {
  local folder
  while read -r folder; do echo $$ >"$folder/cgroup.procs"; done <"$STATE/cgroups"
}

# Inside the node: a fresh /sys, in which our groups are the roots.
cgroups_mount() {
  local controllers path options
  if cgroup_v2; then
    mount -t sysfs sysfs /sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/node
    echo $$ >/sys/fs/cgroup/node/cgroup.procs
    delegate_controllers /sys/fs/cgroup
    return
  fi
  mount -t sysfs sysfs /sys
  mount -t tmpfs cgroup /sys/fs/cgroup
  while read -r controllers path; do
    options=$controllers
    [[ $controllers != name=* ]] || options=none,$controllers
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done < <(v1_hierarchies)
}

cgroups_remove() {
  local folder
  [ -f "$STATE/cgroups" ] || return 0
  while read -r folder; do
    [ ! -d "$folder" ] || wait_for "$folder to empty" find "$folder" -depth -type d -exec rmdir {} +
  done <"$STATE/cgroups"
  rm "$STATE/cgroups"
}

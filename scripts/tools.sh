# shellcheck shell=bash
# Finds or installs what scripts/test and scripts/release need. Sourced, not run.

golangci_lint=2.12.2 ruff=0.16.9 mypy=2.3.0 newer_ansible=2.20 newer_openssh=10 nfpm_version=v2.45.2
tools=${XDG_CACHE_HOME:-$HOME/.cache}/pinhop-tools

step() {
  echo "== $*" >&2
  "$@"
}

have() { command -v "$1" >/dev/null; }

have go || {
  echo "Go is missing: install 1.26 or later from https://go.dev/dl" >&2
  exit 1
}

apt_install() {
  local missing=() package as_root=()
  have apt-get || return 0 # elsewhere, a test that lacks a program names it
  for package; do
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  step "${as_root[@]}" apt-get update -qq
  step "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_compiler() { apt_install gcc libc6-dev; } # the race detector needs cgo

install_packages() {
  local packages=(openssh-client openssh-server ansible rsync busybox python3)
  packages+=(python3-{bcrypt,jmespath,netaddr,passlib})                              # for the filters that ours are compared with
  packages+=(curl wget unzip)                                                        # for get_url, uri and unarchive
  packages+=(dropbear-bin libnss-wrapper git)                                        # another server, with users of its own
  packages+=(krb5-{kdc,admin-server,user} softhsm2)                                  # for logins by the system's ssh
  packages+=(bash-completion zsh fish)                                               # for completion
  packages+=(jq python3-ansible-runner)                                              # for the examples in the manual
  [ "$(id -u)" != 0 ] || packages+=(sudo iproute2 lxc podman crun)                   # for e2e/privileged
  apt_install "${packages[@]}"
}

# from_conda FOLDER PACKAGE... leaves it to Python to compile the few files that it imports.
from_conda() {
  step micromamba create --yes --quiet --no-pyc --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

install_linters() {
  local dir=$tools/linters-$golangci_lint-$ruff-$mypy
  if [ ! -e "$dir/complete" ]; then
    rm -rf "$dir"
    if have micromamba; then
      from_conda "$dir" "golangci-lint=$golangci_lint" "ruff=$ruff" "mypy=$mypy"
    else
      apt_install python3-venv
      step python3 -m venv "$dir"
      step "$dir/bin/pip" install --quiet "ruff==$ruff" "mypy==$mypy"
      GOBIN=$dir/bin step go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint"
    fi
    touch "$dir/complete"
  fi
  # Not the whole of its bin, which may have a Python and a Go of its own.
  mkdir -p "$dir/only"
  ln -sf "$dir"/bin/{golangci-lint,ruff,mypy} "$dir/only"
  PATH=$dir/only:$PATH
}

# install_nfpm sets $nfpm. A trial release has one of its own, which is quick to build and slow to run.
install_nfpm() {
  local unoptimised=${PINHOP_RELEASE_TRIAL:+github.com/...=-N -l -dwarf=false}
  nfpm=$tools/nfpm-$nfpm_version${PINHOP_RELEASE_TRIAL:+-trial}/nfpm
  [ -x "$nfpm" ] || GOBIN=${nfpm%/*} step go install -gcflags="$unoptimised" -ldflags='-s -w' "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm_version"
}

# ansibles prints NAME=PATH for the system's ansible-playbook and, given micromamba, for a newer one.
ansibles() {
  local dir=$tools/ansible-$newer_ansible
  printf system=%s "$(PATH=/usr/bin:$PATH command -v ansible-playbook)"
  if ! have micromamba; then
    echo "ansible-core $newer_ansible is left out, since micromamba is missing." >&2
    return
  fi
  if [ ! -e "$dir/complete" ]; then
    rm -rf "$dir"
    from_conda "$dir" "ansible-core=$newer_ansible" ansible || return # the latter has synchronize
    touch "$dir/complete"
  fi
  printf :%s=%s "$newer_ansible" "$dir/bin/ansible-playbook"
}

# newer_ssh prints NAME=FOLDER for a newer OpenSSH client than Debian's, given micromamba.
newer_ssh() {
  local dir=$tools/openssh-$newer_openssh
  if ! have micromamba; then
    echo "OpenSSH $newer_openssh is left out, since micromamba is missing." >&2
    return
  fi
  if [ ! -e "$dir/complete" ]; then
    rm -rf "$dir"
    from_conda "$dir" "openssh=$newer_openssh" || return
    touch "$dir/complete"
  fi
  printf %s=%s "$newer_openssh" "$dir/bin"
}

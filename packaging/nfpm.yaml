# scripts/release runs nfpm in a folder that holds the sources named here.
name: pinhop
arch: ${ARCH}
version: ${VERSION}
version_schema: none
maintainer: ${MAINTAINER}
section: admin
priority: optional
description: |
  send each SSH connection to the host that it names
  A local daemon resolves names through an Ansible inventory, ties each
  connection to that host's own credentials and host key, and logs in to each
  bastion once. It serves ssh and Ansible, and runs playbooks by itself.
recommends: [openssh-client]
suggests: [ansible, bash-completion]
umask: 0o022
contents:
  - {src: pinhop, dst: /usr/bin/pinhop, file_info: {mode: 0755}}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: doc, dst: /usr/share/doc/pinhop}
  - {src: completion.bash, dst: /usr/share/bash-completion/completions/pinhop}
  - {src: completion.zsh, dst: /usr/share/zsh/vendor-completions/_pinhop}
  - {src: completion.fish, dst: /usr/share/fish/vendor_completions.d/pinhop.fish}
  - {src: pinhop.service, dst: /usr/lib/systemd/user/pinhop.service}

"""The part of `pinhop wrap` that runs inside Ansible. It gathers variables and moves bytes."""

- name: Update the web hosts one at a time
  hosts: web
  serial: 1
  gather_facts: false

  pre_tasks:
    - import_role: {name: balanced}
      vars: {member_state: drained}

  roles:
    - app

  post_tasks:
    - name: Ask which release is running
      command: cat ~/app/running
      register: running
      changed_when: false
      failed_when: running.stdout != release

    - import_role: {name: balanced}
      vars: {member_state: serving}

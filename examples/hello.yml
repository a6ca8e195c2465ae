- name: Ask each host for its name, and change nothing
  hosts: all
  gather_facts: false
  tasks:
    - command: uname -n
      register: answer
      changed_when: false

    - debug:
        msg: "{{ inventory_hostname }} is {{ answer.stdout }}"

- name: Upgrade the nodes
  hosts: nodes
  gather_facts: false
  tasks:
    - name: Show the name under which the kubelet registers
      ansible.builtin.debug:
        msg: "{{ openshift_kubelet_name_override | default(inventory_hostname) }}"

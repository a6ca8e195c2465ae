- name: Mark the host as {{ member_state }}
  lineinfile:
    path: ~/balancer/members
    search_string: "<{{ inventory_hostname }}>"
    line: "<{{ inventory_hostname }}> {{ member_state }}"
    create: true
  delegate_to: "{{ item }}"
  loop: "{{ groups['lb'] }}"
  register: marked

# A real balancer would be reloaded here.
- name: Tell the balancers
  shell: echo "$CHANGE, by $USER" >> ~/balancer/history
  environment:
    CHANGE: "{{ inventory_hostname }} {{ member_state }}"
  delegate_to: "{{ item }}"
  loop: "{{ marked.results | select('changed') | map(attribute='item') | list }}"

- name: Make its folder
  file: {path: ~/app, state: directory, mode: "0755"}

- name: Write its settings
  template: {src: app.conf.j2, dest: ~/app/app.conf, mode: "0644", validate: "grep -q ^release= %s"}
  notify: Restart it

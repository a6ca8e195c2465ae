- name: Restart it
  shell: sed -n 's/^release=//p' ~/app/app.conf > ~/app/running

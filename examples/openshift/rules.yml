renamed:
  - {old: openshift_hostname, new: openshift_kubelet_name_override}

removed:
  - {name: openshift_set_node_ip, message: the node finds its own address}

conflicts:
  - hosts: nodes
    when:
      - openshift_storage_glusterfs_wipe | default(false) | bool
      - (openshift_storage_glusterfs_nodeselector | default('glusterfs=storage-host')).split('=')[0] in openshift_node_labels | default({})
    message: wiping GlusterFS would remove a label that this node sets

owns_address:
  - variable: openshift_kubelet_name_override
    unless: not openshift_hostname_check | default(true) | bool

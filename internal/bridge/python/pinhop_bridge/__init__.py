"""Runs what pinhop play needs of Ansible on the controller: finding and packing modules, and plugins."""

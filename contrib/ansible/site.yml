# ansible-playbook -i HOSTS site.yml -e roceway_archive=roceway.tar.gz
- name: Set up Roceway
  hosts: all
  become: true
  gather_facts: false
  roles: [roceway]

galaxy_info:
  role_name: roceway
  author: The Roceway project
  description: Installs Roceway, and sets the limits, DSCP and PFC that it wants
  license: BSD-3-Clause
  min_ansible_version: "2.14"
  platforms:
    - {name: Debian, versions: [bookworm]}
dependencies: []

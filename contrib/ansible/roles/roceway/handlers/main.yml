- name: Restart the exporter
  ansible.builtin.shell:
    cmd: systemctl daemon-reload && systemctl restart roceway-exporter.service
    removes: /run/systemd/system
  when: roceway_exporter_address | length > 0

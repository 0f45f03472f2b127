- name: Check the variables
  ansible.builtin.assert:
    quiet: true
    that:
      - roceway_dscp | int(-1) in range(64)
      - roceway_priority | int(-1) in range(8)
      - roceway_dcb_interfaces is not string
      - roceway_dcb_interfaces | length > 0 or not roceway_pfc | bool
      - roceway_prefix is match('^/[A-Za-z0-9_./+-]+$')
      - roceway_exporter_address is match('^[][A-Za-z0-9:.]*$')
    fail_msg: >-
      roceway_dscp is from 0 to 63, roceway_priority from 0 to 7, roceway_dcb_interfaces a list that
      roceway_pfc needs, roceway_prefix a plain path, and roceway_exporter_address ADDRESS:PORT

- name: Install packages
  ansible.builtin.apt:
    name: "{{ roceway_packages }}"
  when: roceway_packages | length > 0

- name: Make folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ ['/etc/systemd/system/slurmd.service.d'] + ([roceway_prefix] if roceway_archive else []) }}"

- name: Install Roceway from the archive
  ansible.builtin.unarchive:
    src: "{{ roceway_archive }}"
    dest: "{{ roceway_prefix }}"
    owner: root
    group: root
  when: roceway_archive | length > 0
  notify: Restart the exporter

- name: Write the limits, the environment and the script that tunes the host
  ansible.builtin.template:
    src: "{{ item.src }}.j2"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode | default('0644') }}"
  loop:
    - {src: limits.conf, dest: /etc/security/limits.d/roceway.conf}
    - {src: slurmd.conf, dest: /etc/systemd/system/slurmd.service.d/roceway.conf}
    - {src: profile.sh, dest: /etc/profile.d/roceway.sh}
    - {src: roceway-tune, dest: /usr/local/sbin/roceway-tune, mode: "0755"}
    - {src: roceway-tune.service, dest: /etc/systemd/system/roceway-tune.service}
  loop_control:
    label: "{{ item.dest }}"

# ssh gives these to the daemons that mpirun starts, which read no profile.
- name: Set the DSCP and the priority for every login
  ansible.builtin.lineinfile:
    path: /etc/environment
    regexp: "^{{ item.name }}="
    line: "{{ item.name }}={{ item.value }}"
    state: "{{ 'present' if item.wanted | int != 0 else 'absent' }}"
    create: true
    mode: "0644"
  loop:
    - {name: ROCEWAY_TRAFFIC_CLASS, value: "{{ roceway_dscp | int * 4 + 2 }}", wanted: "{{ roceway_dscp }}"}
    - {name: ROCEWAY_SERVICE_LEVEL, value: "{{ roceway_priority | int }}", wanted: "{{ roceway_priority }}"}
  loop_control:
    label: "{{ item.name }}"

- name: Tune the host now
  ansible.builtin.command: /usr/local/sbin/roceway-tune
  register: roceway_tuning
  changed_when: roceway_tuning.stdout | length > 0

# This works where systemd does not run, as in an image that is being built.
- name: Tune the host at every boot
  ansible.builtin.command:
    cmd: systemctl enable roceway-tune.service
    creates: /etc/systemd/system/multi-user.target.wants/roceway-tune.service

- name: Run the exporter
  when: roceway_exporter_address | length > 0
  block:
    - name: Write the exporter's service
      ansible.builtin.template:
        src: roceway-exporter.service.j2
        dest: /etc/systemd/system/roceway-exporter.service
        mode: "0644"
      notify: Restart the exporter

    - name: Start the exporter at every boot
      ansible.builtin.command:
        cmd: systemctl enable roceway-exporter.service
        creates: /etc/systemd/system/multi-user.target.wants/roceway-exporter.service

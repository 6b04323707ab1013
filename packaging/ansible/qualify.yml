# Runs `iobench qualify` on every host of an inventory and gathers one CSV from each.
#
#   ansible-playbook -i hosts.yml qualify.yml -e '{"iobench_targets": ["/mnt/new"]}'
#   iobench report iobench-results/*.csv --html rack.html
#
# iobench must be installed on the hosts. A host fails unless all its drives pass, and its rows are
# gathered either way. Set these for the whole run, or for a host or group in the inventory:
#
#   iobench_targets       the folders or devices, as a list (required)
#   iobench_options       more options, as a list, such as ["--steady", "--parallel"]
#   iobench_profile_file  a profile on this machine, to be sent to the hosts
#   iobench_command       the program on the hosts (iobench)
#   iobench_results       the folder here for the CSVs (iobench-results in the current one)
- name: Qualify drives with iobench
  hosts: all
  gather_facts: false
  vars:
    results_folder: "{{ iobench_results | default(lookup('env', 'PWD') ~ '/iobench-results') }}"
    profile_option: >-
      {{ ['--profile', work.path ~ '/profile.ini'] if iobench_profile_file is defined else [] }}
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that:
          - iobench_targets is defined and iobench_targets is not string
          - iobench_targets | length > 0
          - iobench_options | default([]) is not string
        fail_msg: iobench_targets must be a list of paths, and iobench_options a list of words
        quiet: true

    - name: Make a folder for the results
      ansible.builtin.tempfile:
        state: directory
        prefix: iobench-ansible-
      register: work

    - name: Qualify and gather
      block:
        - name: Send the profile
          ansible.builtin.copy:
            src: "{{ iobench_profile_file }}"
            dest: "{{ work.path }}/profile.ini"
            mode: "0600"
          when: iobench_profile_file is defined

        - name: Run iobench qualify
          ansible.builtin.command:
            argv: >-
              {{ [iobench_command | default('iobench'), 'qualify', '--format', 'table',
                  '--csv', work.path ~ '/rows.csv']
                 + profile_option + iobench_options | default([]) + ['--'] + iobench_targets }}
          register: qualify
          failed_when: false

        # The time in the name keeps the results of earlier runs.
        - name: Fetch the rows
          ansible.builtin.fetch:
            src: "{{ work.path }}/rows.csv"
            dest: "{{ results_folder }}/{{ inventory_hostname }}-{{ '%Y%m%d-%H%M%S' | strftime }}.csv"
            flat: true
            fail_on_missing: false

        - name: Show the line of each drive
          ansible.builtin.assert:
            that: qualify.rc == 0
            success_msg: "{{ qualify.stdout_lines[-(iobench_targets | length):] }}"
            fail_msg: >-
              {{ qualify.stdout_lines[-(iobench_targets | length):] | default([])
                 or qualify.stderr_lines | default([]) or [qualify.msg] }}
      always:
        - name: Remove the folder
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent

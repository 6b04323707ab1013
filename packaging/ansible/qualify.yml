# Runs `iobench qualify` on every host of an inventory, gathers one CSV from each, and ends with one
# report on all their drives: as text, as a page and as a workbook.
#
#   ansible-playbook -i hosts.yml qualify.yml -e '{"iobench_targets": ["/mnt/new"]}'
#
# iobench must be installed on the hosts and on this machine. A host fails unless all its drives
# pass, and its rows are gathered either way. Set these for the whole run, or for a host or group in
# the inventory:
#
#   iobench_targets       the folders or devices, as a list (required)
#   iobench_thorough      true adds --thorough
#   iobench_options       more options, as a list, such as ["--steady", "--parallel"]
#   iobench_profile_file  a profile on this machine, to be sent to the hosts
#   iobench_command       the program on the hosts (iobench)
#
# And these for the whole run:
#
#   iobench_results        the folder here for the CSVs and the report (iobench-results)
#   iobench_report_by      model (the default), firmware, label or host
#   iobench_local_command  the program on this machine (iobench)
- name: Qualify drives with iobench
  hosts: all
  gather_facts: false
  vars:
    results_folder: "{{ iobench_results | default(lookup('env', 'PWD') ~ '/iobench-results') }}"
    profile_option: >-
      {{ ['--profile', work.path ~ '/profile.ini'] if iobench_profile_file is defined else [] }}
    thorough_option: "{{ ['--thorough'] if iobench_thorough | default(false) | bool else [] }}"
    gathered: >-
      {{ ansible_play_hosts_all | map('extract', hostvars) | selectattr('fetched', 'defined')
         | map(attribute='fetched') | selectattr('checksum', 'defined') | map(attribute='dest')
         | list }}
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
                 + profile_option + thorough_option + iobench_options | default([])
                 + ['--'] + iobench_targets }}
          register: qualify
          failed_when: false

        # The time in the name keeps the results of earlier runs.
        - name: Fetch the rows
          ansible.builtin.fetch:
            src: "{{ work.path }}/rows.csv"
            dest: "{{ results_folder }}/{{ inventory_hostname }}-{{ '%Y%m%d-%H%M%S' | strftime }}.csv"
            flat: true
            fail_on_missing: false
          register: fetched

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

        # Across hosts, so that it finds a drive that no host could tell from its neighbours.
        - name: Report on all the drives
          ansible.builtin.command:
            argv: >-
              {{ [iobench_local_command | default('iobench'), 'report', '--format', 'table',
                  '--by', iobench_report_by | default('model'),
                  '--html', results_folder ~ '/report.html',
                  '--xlsx', results_folder ~ '/report.xlsx', '--'] + gathered }}
          delegate_to: localhost
          become: false
          run_once: true
          when: gathered | length > 0
          register: report
          failed_when: false

        - name: Show the report
          ansible.builtin.debug:
            msg: >-
              {{ report.stderr_lines | default([]) + report.stdout_lines | default([])
                 or ['No report: ' ~ report.msg | default('no host gave any rows')] }}
          run_once: true

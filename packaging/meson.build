# Nothing goes to /etc: the Debian package takes its settings from these copies.
data_dir = get_option('datadir') / 'splox-node'
places = {'prefix': get_option('prefix'), 'program_dir': get_option('prefix') / program_dir}

configure_file(input: 'systemd/splox-node.service.in', output: 'splox-node.service',
  configuration: places, install_dir: 'lib/systemd/system')
install_data('systemd/service', install_dir: program_dir)
configure_file(input: 'apparmor.in', output: 'apparmor', configuration: places, install_dir: data_dir)
install_data('config.toml', 'environment', '../rpc/node.capnp', install_dir: data_dir)
install_subdir('../examples/demo', install_dir: data_dir, exclude_directories: 'project/__pycache__')
install_subdir('../docs', strip_directory: true, install_dir: get_option('datadir') / 'doc/splox-node')

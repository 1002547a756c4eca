manual = executable('splox-manual', 'completions.cc', 'main.cc', 'man_page.cc', 'outline.cc',
  dependencies: [cli, capnp])

foreach format, place : {
  'man': [get_option('mandir') / 'man1', 'splox-node.1'],
  'bash': [get_option('datadir') / 'bash-completion/completions', 'splox-node'],
  'zsh': [get_option('datadir') / 'zsh/site-functions', '_splox-node'],
  'fish': [get_option('datadir') / 'fish/vendor_completions.d', 'splox-node.fish'],
}
  custom_target('manual-' + format, input: format + '.in', output: place[1], capture: true,
    command: [manual, format, '@INPUT@'], install: true, install_dir: place[0])
endforeach

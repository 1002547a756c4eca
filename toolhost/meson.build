toolhost = declare_dependency(
  link_with: static_library('toolhost', 'json_text.cc', 'projection.cc', 'tool_host.cc',
    'host_interpreter.cc', 'ripgrep_copy.cc', dependencies: [jail, json]),
  dependencies: [jail, json])

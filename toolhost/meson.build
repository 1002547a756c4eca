toolhost = declare_dependency(dependencies: [jail, base_json],
  link_with: static_library('toolhost',
    'host_interpreter.cc',
    'host_requests.cc',
    'projection.cc',
    'ripgrep_copy.cc',
    'tool_host.cc',
    dependencies: [jail, base_json]))

# Every program links this library, so it needs nothing but KJ, which each program links itself.
base = declare_dependency(include_directories: root,
  link_with: static_library('base',
    'ascii.cc',
    'errors.cc',
    'clock.cc',
    'descriptors.cc',
    'exec_prelude.cc',
    'host_program.cc',
    'host_root.cc',
    'log.cc',
    'names.cc',
    'quantities.cc', 'root_glob.cc',
    'random.cc',
    'text.cc',
    'thread_pool.cc',
    'unnamed_file.cc',
    'wording.cc',
    include_directories: root))

base_async = declare_dependency(dependencies: [base, dependency('kj-async'), threads],
  link_with: static_library('base_async', 'event_loop.cc', 'host_process.cc', 'turn_timer.cc',
    dependencies: base))

base_json = declare_dependency(dependencies: [base, json],
  link_with: static_library('base_json', 'exact_json.cc', 'json_text.cc', dependencies: base))

# A library of its own, so that only the programs that need it have the code of std::regex.
tool_names = declare_dependency(dependencies: base,
  link_with: static_library('tool_names', 'tool_names.cc', dependencies: base))

cron = declare_dependency(dependencies: [base, meson.get_compiler('cpp').find_library('cctz')],
  link_with: static_library('cron', 'cron.cc', dependencies: base))

log_sinks = declare_dependency(
  link_with: static_library('log_sinks', 'log_sinks.cc', dependencies: [base, dependency('spdlog')]))

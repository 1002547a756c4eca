importer = declare_dependency(
  dependencies: [cli, capnp, json, dependency('tomlplusplus'), dependency('yaml-cpp'),
    meson.get_compiler('cpp').find_library('cctz')],
  sources: files('builder.cc', 'syntax/json.cc', 'main.cc', 'python.cc', 'report.cc', 'syntax/text_file.cc',
    'syntax/toml.cc', 'syntax/value.cc', 'words.cc', 'syntax/yaml.cc',
    'frameworks/bos.cc', 'frameworks/bos_specs.cc', 'frameworks/frameworks.cc', 'frameworks/ninetrix.cc', 'frameworks/ninetrix_triggers.cc',
    'frameworks/openprogram.cc', 'plan.cc', 'providers.cc', 'skills.cc', 'tool_set.cc',
    'destination.cc', 'harness_files.cc', '../../names.cc', '../../wording.cc', 'frameworks/openprogram_tools.cc',
    'frameworks/bos_agents.cc', '../../actors/cron.cc'))

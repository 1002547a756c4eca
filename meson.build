project('splox-node', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=2',
                    'b_staticpic=false',
                    # Most of a file's time goes to headers and templates that its neighbours share.
                    'unity=on', 'unity_size=20'])

add_project_arguments(
  '-DSPLOX_VERSION="@0@"'.format(meson.project_version()),
  '-ffunction-sections', '-fdata-sections', '-fstack-protector-strong',
  '-Wno-missing-field-initializers',
  '-Wno-maybe-uninitialized',  # g++ 12 misreads every kj::Maybe.
  '-Wno-subobject-linkage',  # In a unity build, it takes every source file for a header.
  '-ffile-prefix-map=@0@/../='.format(meson.project_build_root()),
  language: 'cpp')
add_project_link_arguments('-Wl,--gc-sections', '-Wl,-z,relro,-z,now', language: 'cpp')

sanitized = get_option('b_sanitize') != 'none'
fuzzing = get_option('fuzzers')
# The C library's checked functions would hide their accesses from ASan.
add_project_arguments(sanitized or fuzzing ? '-D_GLIBCXX_ASSERTIONS' : '-D_FORTIFY_SOURCE=2',
  language: 'cpp')
if fuzzing
  add_project_arguments('-fsanitize=fuzzer-no-link,address,undefined', '-fno-sanitize-recover=all',
    '-fno-sanitize=function',  # With it, clang 14 cannot compile a coroutine.
    '-Wno-unknown-warning-option', language: 'cpp')
  add_project_link_arguments('-fsanitize=address,undefined', language: 'cpp')
endif

root = include_directories('.')
python = find_program(get_option('python'))
json = dependency('nlohmann_json')
threads = dependency('threads')

# The programs find each other, and share/, beside their own executable.
program_dir = get_option('libexecdir') / 'splox-node'

subdir('base')
subdir('rpc')
subdir('jail')
subdir('guest')
subdir('images')
subdir('toolhost')
subdir('supervisor')
subdir('loop')
subdir('gateway')
subdir('cli')
subdir('importer')
subdir('bench')

# Programs are declared here so that they stand together at the top of the build directory.
custom_target('share', output: 'share', input: 'toolhost/share/assemble.py', depfile: 'share.d',
  command: [python, '-B', '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  build_by_default: true, install: true, install_dir: program_dir)

# Static and at a fixed address, because loading and relocating would take longer than a command.
# No such program looks up a name, so the functions for that, which want shared libraries, stay out.
static_link_args = ['-static', '-no-pie']
foreach lookup : ['getaddrinfo', 'getprotobyname', 'getprotobynumber']
  static_link_args += '-Wl,--wrap=@0@,--defsym=__wrap_@0@=abort'.format(lookup)
endforeach

# ASan cannot be linked statically. splox-jail loads its libraries before it leaves the host's root.
sanitizer_reports = []
if sanitized
  static_link_args = []
  subdir('tests/sanitize')
endif

executable('splox-node', 'cli/main.cc',
  dependencies: [cli, dependency('capnp-rpc', static: true), sanitizer_reports],
  link_args: static_link_args,
  install: true, install_dir: program_dir)
install_symlink('splox-node',
  pointing_to: get_option('prefix') / program_dir / 'splox-node', install_dir: get_option('bindir'))

# The same CLI with what needs shared libraries: TLS, name lookups, the line editor and libarchive.
executable('splox-client', dependencies: [client, sanitizer_reports],
  install: true, install_dir: program_dir)

executable('splox-import', dependencies: [importer, sanitizer_reports],
  install: true, install_dir: program_dir)

# Static like the CLI, since a child's peak memory starts at that of the process that starts it.
executable('splox-bench', 'bench/main.cc',
  dependencies: [bench, dependency('capnp-rpc', static: true), sanitizer_reports],
  link_args: static_link_args, install: true, install_dir: program_dir)

executable('splox-supervisor', 'supervisor/main/main.cc',
  dependencies: [supervisor, log_sinks, sanitizer_reports], install: true, install_dir: program_dir)

executable('splox-jail', 'guest/main.cc',
  dependencies: [guest, sanitizer_reports], link_args: static_link_args,
  install: true, install_dir: program_dir)

executable('splox-loop', 'loop/main.cc',
  dependencies: [loop, log_sinks, sanitizer_reports], install: true, install_dir: program_dir)

executable('splox-gateway', 'gateway/main.cc',
  dependencies: [gateway, log_sinks, sanitizer_reports], install: true, install_dir: program_dir)

executable('splox-unpack', dependencies: [unpack, sanitizer_reports],
  install: true, install_dir: program_dir)

subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
if get_option('tests') or fuzzing
  subdir('tests/fuzz')
endif

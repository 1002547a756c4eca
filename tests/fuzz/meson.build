fuzz_targets = {
  'pid1_frames': jail,
  'tool_host_frames': toolhost,
  'tree_records': jail,
  # The one file, since the rest of the loop takes minutes to compile.
  'sse': declare_dependency(sources: files('../../loop/http/sse.cc')),
}

fuzz_options = fuzzing ? [] : ['optimization=0']
fuzz_driver = static_library('fuzz_driver', 'target.cc', fuzzing ? [] : 'replay.cc',
  include_directories: root, override_options: fuzz_options)

fuzzers = []
foreach name, parser : fuzz_targets
  fuzzers += executable(name, name + '.cc',
    include_directories: root, dependencies: parser, link_whole: fuzz_driver,
    link_args: fuzzing ? '-fsanitize=fuzzer' : [], override_options: fuzz_options)
  if not fuzzing
    test('seeds of ' + name, fuzzers[-1], args: meson.current_source_dir() / 'seeds' / name,
      env: {'TMPDIR': '/dev/shm'})
  endif
endforeach
alias_target('fuzzers', fuzzers)

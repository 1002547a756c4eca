protoc = find_program('protoc')
protobuf = dependency('protobuf-lite')

proto_sources = []
proto_headers = []
foreach name : ['launch', 'frames']
  generated = custom_target(name + '_proto',
    input: name + '.proto',
    output: [name + '.pb.h', name + '.pb.cc'],
    command: [protoc, '--proto_path=@SOURCE_ROOT@', '--cpp_out=@BUILD_ROOT@', '@INPUT@'])
  proto_headers += generated[0]
  proto_sources += generated[1]
endforeach

jail_frames = static_library('jail_frames', proto_sources, proto_headers,
  'accounts.cc', 'framing.cc', 'refusals.cc', 'symptoms.cc', dependencies: base)

# Both ends of `cp`. It is a library of its own so that the CLI needs no protobuf.
jail_tree = static_library('jail_tree',
  'tree/place.cc',
  'tree/receiver.cc',
  'tree/records.cc',
  'tree/sender.cc',
  dependencies: base)

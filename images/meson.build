image_proto = custom_target('image_proto',
  input: 'image.proto', output: ['image.pb.h', 'image.pb.cc'],
  command: [protoc, '--proto_path=@SOURCE_ROOT@', '--cpp_out=@BUILD_ROOT@', '@INPUT@'])

images_shared = declare_dependency(
  link_with: static_library('images_shared', image_proto, 'digest.cc', include_directories: root),
  sources: image_proto[0], dependencies: [protobuf, dependency('libcrypto')])

images = declare_dependency(
  link_with: static_library('images', 'disks.cc', 'extents.cc', 'host_image.cc', 'layers.cc',
    'live_disk.cc',
    'compaction.cc', 'config_files.cc', 'disk_health.cc', 'pins.cc',
    dependencies: [jail, images_shared]),
  dependencies: [jail, images_shared])

unpack = declare_dependency(
  sources: files('unpack/changes.cc', 'unpack/copy.cc', 'unpack/decoder.cc', 'unpack/draft.cc',
    'unpack/extract.cc', 'unpack/fit.cc', 'unpack/main.cc', 'unpack/manifest.cc',
    'unpack/packer.cc', 'unpack/tar_reader.cc', 'unpack/walk.cc', 'unpack/node_links.cc',
    'unpack/delta.cc', 'unpack/file_copier.cc', 'unpack/place.cc'),
  dependencies: [jail_shared, images_shared, json, threads, dependency('kj'), dependency('libarchive'),
                 dependency('libzstd'), dependency('zlib')])

images = declare_dependency(
  link_with: static_library('images', 'disks.cc', 'host_image.cc', dependencies: jail),
  dependencies: jail)

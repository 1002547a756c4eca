gtest = [dependency('gtest', main: true), dependency('gmock')]
unoptimised = ['optimization=0']  # Tests take longer to compile than to run.

subdir('base')
subdir('rpc')
subdir('jail')
subdir('guest')
subdir('supervisor')
subdir('loop')
subdir('cli')
subdir('bench')

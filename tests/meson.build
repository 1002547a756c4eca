gtest = [dependency('gtest', main: true), dependency('gmock')]

subdir('jail')
subdir('rpc')
subdir('supervisor')
subdir('loop')

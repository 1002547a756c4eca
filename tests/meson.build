gtest = [dependency('gtest', main: true), dependency('gmock')]

subdir('jail')
subdir('rpc')
subdir('toolhost')
subdir('supervisor')
subdir('loop')

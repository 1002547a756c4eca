gtest = [dependency('gtest', main: true), dependency('gmock')]

subdir('jail')
subdir('supervisor')
subdir('loop')

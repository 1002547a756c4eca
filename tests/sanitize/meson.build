sanitizer_reports = declare_dependency(link_whole: static_library('sanitizer_reports', 'reports.cc'))
executable('canary', 'canary.cc', dependencies: sanitizer_reports)

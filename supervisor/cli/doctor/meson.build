cli_doctor = static_library('cli_doctor',
  'doctor.cc', 'finding.cc', 'host_checks.cc', 'sandbox_checks.cc', 'suspects.cc',
  dependencies: cli_dependencies)

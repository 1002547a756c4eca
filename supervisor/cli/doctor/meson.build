cli_doctor = static_library('cli_doctor', 'doctor.cc', dependencies: cli_dependencies)

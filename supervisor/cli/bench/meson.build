cli_bench = static_library('cli_bench',
  'checkpoints.cc', 'churn.cc', 'database.cc', 'footprint.cc', 'http.cc', 'loop_probes.cc', 'loopback.cc',
  'mock_model.cc', 'node_probes.cc',
  'peer_probes.cc', 'report.cc', 'rig.cc', 'rows.cc', 'scale.cc', 'timing.cc', 'workloads.cc',
  'turns.cc',
  dependencies: cli_dependencies)

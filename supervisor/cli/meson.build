cli_dependencies = [rpc, json, capnp.partial_dependency(compile_args: true)]

subdir('bench')
subdir('doctor')

cli_library = static_library('cli',
  'command.cc', 'command_line.cc', 'node/connection.cc', 'entry.cc', 'failure.cc', 'runs/follow.cc',
  'hand_over.cc', 'host_process.cc', 'node/locations.cc', 'node/node_reports.cc', 'node/node_start.cc',
  'sandbox_reports.cc', 'runs/run_request.cc', 'runs/run_view.cc', 'runs/transcript.cc',
  'sandbox_choice.cc', 'standard_streams.cc', 'terminal.cc',
  'streams/async_stream.cc', 'streams/progress_bar.cc', 'streams/raw_mode.cc', 'streams/relay.cc',
  'streams/tree_upload.cc', 'commands/certs.cc', 'commands/ledgers.cc',
  'commands/agent.cc', 'commands/artifact.cc', 'commands/bench.cc', 'commands/chat.cc',
  'commands/commands.cc', 'commands/cp.cc', 'commands/exec.cc', 'commands/harness.cc',
  'commands/node.cc', 'commands/run.cc', 'commands/runs.cc', 'commands/sandbox.cc',
  'commands/tools.cc', 'commands/image.cc', 'images/image_reports.cc',
  'images/making.cc', 'images/sources.cc', 'checkpoints/changes.cc', 'checkpoints/checkpoint.cc',
  'checkpoints/rewind.cc', 'checkpoints/transfer.cc', 'commands/top.cc', 'doors/mcp.cc',
  'doors/ports.cc', 'commands/eval.cc', 'chat/line_reader.cc', 'actors/commands.cc',
  'actors/letters.cc', 'actors/making.cc', 'actors/reports.cc', 'harness_defaults.cc', 'fleet.cc',
  'evals/artifact_file.cc', 'evals/reports.cc', 'checkpoints/download.cc', 'commands/backup.cc',
  link_with: [cli_bench, cli_doctor], dependencies: [cli_dependencies, dependency('CLI11')])

# UBSan's checks of types keep parts of jail_shared that the CLI never calls.
cli = declare_dependency(link_with: [cli_library, jail_shared],
  dependencies: [rpc, threads, sanitized ? protobuf : []])
cli_main = files('main.cc')

client = declare_dependency(dependencies: [cli, tls, capnp, dependency('libedit')],
  sources: files('chat/approver.cc', 'chat/converse.cc', 'chat/editor.cc',
    'client/certs.cc', 'client/dial.cc', 'client/main.cc'))

subdir('import')
subdir('manual')

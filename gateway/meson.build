gateway_dependencies = [rpc, asio_bridge, exact_json, dependency('openssl'), dependency('zlib'),
  dependency('capnp-json'), dependency('libnats')]

console_files = custom_target('console_files', output: 'console_files.inc',
  input: ['console/embed.py', 'console/page/index.html', 'console/page/console.css',
    'console/page/icon.svg', 'console/page/main.js', 'console/page/api.js', 'console/page/dom.js',
    'console/page/sandboxes.js', 'console/page/runs.js', 'console/page/timeline.js'],
  command: [python, '-B', '@INPUT@', '@OUTPUT@'])

gateway = declare_dependency(dependencies: gateway_dependencies,
  link_with: static_library('gateway', console_files,
    'egress/dial.cc', 'egress/dns.cc', 'egress/listeners.cc', 'egress/proxy.cc',
    'egress/upstream.cc', 'http/messages.cc', 'http/pump.cc', 'http/stream.cc',
    'http/substitution.cc', 'http/tls.cc',
    'console/api.cc', 'console/page.cc', 'http/encodings.cc', 'http/exchange.cc', 'http/feed.cc',
    'http/server.cc', 'keys.cc', 'mcp/lines.cc', 'mcp/session.cc', 'mcp/streamable.cc',
    'doors.cc', 'e2b/api.cc', 'e2b/code.cc', 'e2b/connect.cc', 'e2b/control.cc', 'e2b/files.cc',
    'e2b/processes.cc', 'e2b/sandboxes.cc', 'e2b/transfer.cc', 'e2b/file_call.cc',
    'e2b/multipart.cc', 'e2b/network.cc', 'e2b/listings.cc', 'metrics.cc', 'shared_ports.cc',
    'webhooks.cc', 'fleet/bus.cc', 'fleet/front.cc', 'fleet/hosting.cc', 'fleet/mover.cc',
    'fleet/peers.cc', 'fleet/run_log.cc', 'fleet/run_server.cc', 'fleet/streams.cc',
    'fleet/worker.cc', 'downloads.cc', 'http/guesses.cc', 'fleet/syncing.cc',
    'egress/resolvers.cc', 'origins.cc',
    dependencies: gateway_dependencies))

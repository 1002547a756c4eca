gateway_dependencies = [rpc, asio_bridge, dependency('openssl')]

gateway = declare_dependency(dependencies: gateway_dependencies,
  link_with: static_library('gateway',
    'egress/dial.cc', 'egress/dns.cc', 'egress/listeners.cc', 'egress/messages.cc',
    'egress/proxy.cc', 'egress/pump.cc', 'egress/stream.cc', 'egress/substitution.cc',
    'egress/tls.cc', 'egress/upstream.cc',
    dependencies: gateway_dependencies))

loop_dependencies = [rpc, asio_bridge, exact_json, dependency('libcurl', version: '>=7.87'),
  dependency('libpcre2-8')]

loop = declare_dependency(dependencies: loop_dependencies,
  link_with: static_library('loop',
    'agent.cc', 'events.cc', 'history.cc', 'hooks.cc', 'memory.cc', 'run.cc', 'toolbox.cc',
    'http/client.cc', 'http/sse.cc',
    'mcp/client.cc', 'mcp/http_transport.cc', 'mcp/result.cc', 'mcp/servers.cc',
    'mcp/stdio_transport.cc',
    'providers/anthropic.cc', 'providers/gemini.cc', 'providers/openai_responses.cc',
    'providers/pieces.cc', 'providers/settings.cc',
    'providers/failure.cc', 'providers/model.cc', 'providers/openai_chat_request.cc',
    'providers/openai_chat_stream.cc', 'providers/script.cc', 'providers/streamed_model.cc',
    'thinking.cc', 'answer_schema.cc', 'hook_messages.cc', 'request_plan.cc', 'window.cc',
    'calls.cc', 'models.cc', 'requests.cc', 'run_state.cc', 'setup.cc', 'pattern.cc',
    'schema_check.cc',
    dependencies: loop_dependencies))

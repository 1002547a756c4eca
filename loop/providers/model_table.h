// The table of which settings each model accepts. A config's [models] has the same keys: see
// docs/reference/providers.md.
#pragma once

namespace splox::loop {

// Every rule that matches applies, and a later rule overrides an earlier one. A rule without `for`
// applies to any API. A rule with `at` applies only to the providers of those names. Each family of
// models starts with the rule for its newest ones, so that a future model works without an entry.
inline constexpr char kModelTable[] = R"json([
{"match": ["*"], "efforts": ["none", "minimal", "low", "medium", "high"], "thinking": "effort",
 "omit": [], "omit_unless_off": [], "modalities": ["text"], "max_temperature": 2,
 "forced_tools": true, "reasons_with_tools": true, "images_in_results": true,
 "binds_prefix": false, "signs_calls": false, "token_limit_field": "max_completion_tokens",
 "asks_for_usage": true, "short_call_ids": false, "user_after_results": true},

{"for": ["openai-chat"], "match": ["*"], "omit": ["top_k"],
 "modalities": ["text", "audio"], "images_in_results": false},
{"for": ["openai-chat"], "match": ["gpt-*", "chatgpt-*"], "max_stops": 4},
{"for": ["openai-chat"], "match": ["o[1-9]*", "gpt-[5-9]*"], "omit": ["top_k", "stop"]},
{"for": ["openai-chat"], "match": ["gpt-5.[4-9]*", "gpt-[6-9]*"], "reasons_with_tools": false},
{"for": ["openai-chat"], "match": ["qwen*", "llama*", "meta-llama*", "gemma*"], "omit": []},
{"for": ["openai-chat"], "match": ["*:*", "deepseek*", "mistral*"], "token_limit_field": "max_tokens"},
{"for": ["openai-chat"], "match": ["ft:*"], "token_limit_field": "max_completion_tokens"},
{"for": ["openai-chat"], "match": ["kimi-k2.[5-9]*", "kimi-k[3-9]*"], "max_stops": 5,
 "omit": ["temperature", "top_p", "top_k"]},
{"for": ["openai-chat"], "match": ["kimi-k2.[5-9]*"], "thinking": "switch"},

{"for": ["openai-chat", "openai-responses"], "match": ["gpt-[34]*", "chatgpt-*"], "efforts": [],
 "max_output_tokens": 16384},
{"for": ["openai-chat", "openai-responses"], "match": ["gpt-4.1*"], "max_output_tokens": 32768},
{"for": ["openai-chat", "openai-responses"], "match": ["gpt-[5-9]*", "o[1-9]*"],
 "efforts": ["none", "low", "medium", "high", "xhigh"], "omit_unless_off": ["temperature", "top_p"]},
{"for": ["openai-chat", "openai-responses"], "match": ["gpt-5.[6-9]*", "gpt-[6-9]*"],
 "efforts": ["none", "low", "medium", "high", "xhigh", "max"]},
{"for": ["openai-chat", "openai-responses"], "match": ["gpt-5.1*"],
 "efforts": ["none", "low", "medium", "high"]},
{"for": ["openai-chat", "openai-responses"], "match": ["gpt-5", "gpt-5-*"],
 "efforts": ["minimal", "low", "medium", "high"]},
{"for": ["openai-chat", "openai-responses"], "match": ["o[1-9]*", "gpt-*-codex*", "gpt-oss*"],
 "efforts": ["low", "medium", "high"]},

{"for": ["openai-chat"], "match": ["*"], "modalities": [], "efforts": [],
 "at": ["cerebras", "deepseek", "fireworks_ai", "groq", "minimax", "mistral", "together_ai"]},
{"for": ["openai-chat"], "at": ["deepseek", "fireworks_ai", "minimax", "mistral", "together_ai"],
 "match": ["*"], "token_limit_field": "max_tokens"},
{"for": ["openai-chat"], "at": ["cerebras", "fireworks_ai", "groq", "together_ai"],
 "match": ["gpt-oss*"], "efforts": ["low", "medium", "high"]},
{"for": ["openai-chat"], "at": ["cerebras", "fireworks_ai", "groq"], "match": ["*"], "max_stops": 4},
{"for": ["openai-chat"], "at": ["cerebras", "groq"], "match": ["*"], "omit": ["top_k"]},
{"for": ["openai-chat"], "at": ["deepseek", "minimax", "mistral"], "match": ["*"],
 "omit": ["top_k", "seed"]},
{"for": ["openai-chat"], "at": ["deepseek"], "match": ["*"], "thinking": "switch",
 "efforts": ["none", "high"], "forced_tools": false, "max_stops": 16},
{"for": ["openai-chat"], "at": ["minimax"], "match": ["*"], "max_temperature": 1},
{"for": ["openai-chat"], "at": ["mistral"], "match": ["*"], "max_temperature": 1.5,
 "asks_for_usage": false, "short_call_ids": true, "user_after_results": false},
{"for": ["openai-chat"], "at": ["mistral"], "efforts": ["none", "high"],
 "match": ["mistral-small-latest", "mistral-*-2[6-9]??", "mistral-medium-3*"]},
{"for": ["openai-chat"], "at": ["llamacpp", "lmstudio", "ollama", "vllm"], "match": ["*"],
 "token_limit_field": "max_tokens", "modalities": [], "omit": []},
{"for": ["openai-chat"], "at": ["ollama"], "match": ["*"], "omit": ["top_k"], "forced_tools": false,
 "efforts": ["none", "low", "medium", "high"]},

{"for": ["openrouter"], "match": ["*"],
 "efforts": ["none", "minimal", "low", "medium", "high", "xhigh", "max"]},
{"for": ["openai-chat", "openrouter"], "match": ["kimi-k[3-9]*"], "efforts": ["low", "high", "max"]},
{"for": ["openrouter", "gemini"], "match": ["*-image*"], "modalities": ["text", "image"]},

{"for": ["anthropic"], "match": ["*"], "thinking": "budget", "max_temperature": 1,
 "efforts": ["none", "minimal", "low", "medium", "high", "max"]},
{"for": ["anthropic"], "match": ["claude-*"], "thinking": "effort", "max_output_tokens": 128000,
 "efforts": ["low", "medium", "high", "max"], "omit": ["temperature", "top_p", "top_k"],
 "forced_tools": false, "binds_prefix": true},
{"for": ["anthropic"], "match": ["claude-*-4*", "claude-3*", "claude-*-5", "claude-*-5-20*"],
 "forced_tools": true, "binds_prefix": false},
{"for": ["anthropic"], "match": ["claude-*-4-[6-9]*", "claude-sonnet-5", "claude-sonnet-5-20*",
                                 "claude-opus-5", "claude-opus-5-20*"],
 "efforts": ["none", "low", "medium", "high", "max"]},
{"for": ["anthropic"], "match": ["claude-*-5-5*"], "forced_tools": false, "binds_prefix": true},
{"for": ["anthropic"], "match": ["claude-*-4-6*"], "omit": []},
{"for": ["anthropic"], "match": ["claude-sonnet-4-6*"], "max_output_tokens": 64000},
{"for": ["anthropic"], "match": ["claude-*-4", "claude-*-4-[0-5]*", "claude-3*"], "omit": [],
 "thinking": "budget", "efforts": ["none", "minimal", "low", "medium", "high", "max"],
 "max_output_tokens": 64000},
{"for": ["anthropic"], "match": ["claude-opus-4", "claude-opus-4-[0-2]*"], "max_output_tokens": 32000},
{"for": ["anthropic"], "match": ["claude-3-5*"], "efforts": [], "max_output_tokens": 8192},
{"for": ["anthropic"], "match": ["claude-3-[hos]*"], "efforts": [], "max_output_tokens": 4096},

{"for": ["gemini"], "match": ["*"], "efforts": ["low", "medium", "high"], "signs_calls": true,
 "max_stops": 5, "max_output_tokens": 65536},
{"for": ["gemini"], "match": ["gemini-3-flash*"], "efforts": ["minimal", "low", "medium", "high"]},
{"for": ["gemini"], "match": ["gemini-3-pro*"], "efforts": ["low", "high"]},
{"for": ["gemini"], "match": ["gemini-[12]*", "gemma*"], "signs_calls": false,
 "images_in_results": false},
{"for": ["gemini"], "match": ["gemini-2.5*"], "thinking": "budget",
 "efforts": ["none", "minimal", "low", "medium", "high", "max"]},
{"for": ["gemini"], "match": ["gemini-2.5-pro*"], "efforts": ["minimal", "low", "medium", "high", "max"]},
{"for": ["gemini"], "match": ["gemini-1*", "gemini-2.0*", "gemma*"], "efforts": [],
 "max_output_tokens": 8192},
{"for": ["gemini"], "match": ["*-image*"], "efforts": [], "max_output_tokens": 32768}
])json";

}  // namespace splox::loop

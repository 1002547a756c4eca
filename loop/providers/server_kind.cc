#include "loop/providers/server_kind.h"

#include <algorithm>

namespace splox::loop {
namespace {

constexpr LocalServer kLocalServers[] = {
    {ServerKind::kOllama, "ollama", "Start Ollama with `ollama serve`",
     "For a larger window, start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, or set num_ctx "
     "in the model's Modelfile."},
    {ServerKind::kLlamaCpp, "llamacpp", "Start llama.cpp with `llama-server --jinja -m FILE.gguf`",
     "For a larger window, start llama-server with a larger --ctx-size."},
    {ServerKind::kVllm, "vllm", "Start vLLM with `vllm serve MODEL`",
     "For a larger window, start vLLM with a larger --max-model-len."},
    {ServerKind::kLmStudio, "lmstudio", "Start LM Studio's server with `lms server start`",
     "For a larger window, load the model with `lms load --context-length 32768` or more."},
};

// llama.cpp gives the number and the commit of its build, as in "b9222-0a1b2c3".
bool IsBuildOfLlamaCpp(std::string_view fingerprint) {
  const size_t dash = fingerprint.find_first_not_of("0123456789", 1);
  return fingerprint.starts_with('b') && dash > 1 && dash != std::string_view::npos &&
         fingerprint[dash] == '-';
}

}  // namespace

const LocalServer* FindLocalServer(ServerKind kind) {
  const auto* found = std::ranges::find(kLocalServers, kind, &LocalServer::kind);
  return found == std::end(kLocalServers) ? nullptr : found;
}

ServerKind KindOfProvider(const Provider& provider) {
  if (provider.IsOpenRouter()) return ServerKind::kOpenRouter;
  if (provider.endpoint || provider.base_url.empty() || provider.api == "script") {
    return ServerKind::kOther;
  }
  const auto* found = std::ranges::find(kLocalServers, provider.name, &LocalServer::provider);
  return found == std::end(kLocalServers) ? ServerKind::kOther : found->kind;
}

ServerKind KindOfFingerprint(std::string_view fingerprint, std::string_view model) {
  if (fingerprint == "fp_ollama") return ServerKind::kOllama;
  if (fingerprint.starts_with("vllm-")) return ServerKind::kVllm;
  if (IsBuildOfLlamaCpp(fingerprint)) return ServerKind::kLlamaCpp;
  return !model.empty() && fingerprint == model ? ServerKind::kLmStudio : ServerKind::kOther;
}

bool IsLocalServerOnLoopback(const Provider& provider) {
  const auto is_at = [&](const char* start) { return provider.base_url.starts_with(start); };
  return FindLocalServer(KindOfProvider(provider)) != nullptr &&
         (is_at("http://127.0.0.1:") || is_at("http://localhost:") || is_at("http://[::1]:"));
}

std::string AdviceIfUnreachable(const Provider& provider) {
  const LocalServer* local = FindLocalServer(KindOfProvider(provider));
  if (local == nullptr) return "Check that the server is up, and base_url";
  return std::string(local->how_to_start) + ". If it runs at another address, set base_url";
}

}  // namespace splox::loop

// The kinds of server that can tell the node about their models, and how to recognise each.
#pragma once

#include <string>
#include <string_view>

#include "loop/providers/dialect.h"

namespace splox::loop {

enum class ServerKind { kOther, kOllama, kLlamaCpp, kVllm, kLmStudio, kOpenRouter };

// A program with which people run models themselves.
struct LocalServer {
  ServerKind kind;
  std::string_view provider;  // The name under which it is predefined.
  std::string_view how_to_start;
  std::string_view how_to_widen;  // How to give its models a larger window.
};

// Null for kOther and kOpenRouter.
const LocalServer* FindLocalServer(ServerKind kind);

// Goes by the provider's name or address.
ServerKind KindOfProvider(const Provider& provider);

// Goes by the `system_fingerprint` of a reply from `model`.
ServerKind KindOfFingerprint(std::string_view fingerprint, std::string_view model);

// True for a predefined local server that is on this machine, which no proxy could reach.
bool IsLocalServerOnLoopback(const Provider& provider);

// The start of a sentence that ends with " in [providers.NAME]."
std::string AdviceIfUnreachable(const Provider& provider);

}  // namespace splox::loop

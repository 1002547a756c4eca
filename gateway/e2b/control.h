// Serves E2B's control calls, which create, list, pause, copy and end sandboxes.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

inline constexpr double kDefaultTimeoutSeconds = 300;

struct Control {
  Exchange& exchange;
  Key& key;
  Sandboxes& sandboxes;
  const std::string& domain;
  bool internet;
};

asio::awaitable<void> AnswerControl(const Control& call);

}  // namespace splox::gateway::e2b

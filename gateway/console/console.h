// Serves the web console: a page, and the JSON that it reads. The key is sent only in a header that
// the page's own script sets, so a request that another site causes carries no key.
#pragma once

#include "gateway/keys.h"

namespace splox::gateway::console {

bool IsPage(Exchange& exchange);
asio::awaitable<void> AnswerPage(Exchange& exchange);

asio::awaitable<void> AnswerApi(Exchange& exchange, Key& key);

}  // namespace splox::gateway::console

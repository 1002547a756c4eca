// The Chat Completions API, as OpenAI and the many compatible servers speak it.
#pragma once

#include "loop/providers/dialect.h"

namespace splox::loop {

HttpRequest EncodeChatRequest(const Provider& provider, const Prompt& prompt);
std::unique_ptr<ReplyReader> NewChatReader();

}  // namespace splox::loop

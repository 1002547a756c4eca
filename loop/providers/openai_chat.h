// Encodes requests for the Chat Completions API of OpenAI and of the many compatible servers, and
// reads its replies.
#pragma once

#include "loop/providers/dialect.h"

namespace splox::loop {

HttpRequest EncodeChatRequest(const Provider& provider, const Prompt& prompt, Settings& settings);
std::unique_ptr<ReplyReader> NewChatReader();

}  // namespace splox::loop

// Encodes requests for OpenAI's Responses API, and reads its replies.
#pragma once

#include "loop/providers/dialect.h"

namespace splox::loop {

HttpRequest EncodeResponsesRequest(const Provider& provider, const Prompt& prompt,
                                   Settings& settings);
std::unique_ptr<ReplyReader> NewResponsesReader();

}  // namespace splox::loop

// Encodes requests for Anthropic's Messages API, and reads its replies.
#pragma once

#include "loop/providers/dialect.h"

namespace splox::loop {

HttpRequest EncodeAnthropicRequest(const Provider& provider, const Prompt& prompt,
                                   Settings& settings);
std::unique_ptr<ReplyReader> NewAnthropicReader();

}  // namespace splox::loop

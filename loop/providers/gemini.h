// Encodes requests for Google's Gemini API, and reads its replies.
#pragma once

#include "loop/providers/dialect.h"

namespace splox::loop {

HttpRequest EncodeGeminiRequest(const Provider& provider, const Prompt& prompt, Settings& settings);
std::unique_ptr<ReplyReader> NewGeminiReader();

}  // namespace splox::loop

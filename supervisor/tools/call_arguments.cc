#include "supervisor/tools/call_arguments.h"

#include <nlohmann/json.hpp>

#include "supervisor/tools/arguments.h"

namespace splox {

constexpr std::chrono::milliseconds kLongestCheckOnLoop(3);

Task<void> CallArguments::Parse(std::string text) {
  Discard();
  const size_t bytes = text.size();
  is_large_ = bytes > kMostBytesParsedOnLoop;
  auto parse = [text = std::move(text)] { return std::make_shared<Json>(ParseJson(text)); };
  json_ = co_await loop_.ComputeBySize<std::shared_ptr<Json>>(bytes, std::move(parse));
}

Task<std::optional<std::string>> CallArguments::Check(const Tool& tool) {
  try {
    if (!is_large_) co_return FindProblem(tool, *json_, kLongestCheckOnLoop);
    // The check ran out of time, and is repeated on a thread with more.
  } catch (const kj::Exception&) {
  }
  auto check = [tool, json = json_] { return FindProblem(tool, *json); };
  co_return co_await loop_.ComputeOnThread<std::optional<std::string>>(std::move(check),
                                                                       WorkKind::kParsing);
}

void CallArguments::Discard() {
  if (!is_large_ || !json_) return;
  loop_.Detach(kj::evalNow([this] {
    return loop_.OnThread([json = std::move(json_)]() mutable { json = nullptr; },
                          WorkKind::kParsing);
  }));
}

}  // namespace splox

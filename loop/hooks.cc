#include "loop/hooks.h"

#include <kj/common.h>

#include "loop/events.h"
#include "rpc/wire.h"

namespace splox::loop {
namespace {

// An answer wraps values that may themselves be nested up to the limit.
constexpr size_t kMaxAnswerDepth = kMaxJsonDepth + 8;

// At these three points the loop holds a reply or a cut that an edit of the window would outdate.
bool MayEdit(std::string_view points) {
  return points != point::kDone && points != point::kOnOutput && points != point::kSummarize;
}

HookAnswer OrDefault(HookAnswer answer) {
  const bool defers = answer.Is("absent") || answer.Is("use_default") || answer.Is("malformed");
  return defers ? HookAnswer() : answer;
}

std::string FailureOf(const std::string& point, const HookAnswer& answer) {
  return "the hook " + point + " did not answer: " + answer.reason;
}

}  // namespace

asio::awaitable<bool> Hooks::OpenRound(std::string points) {
  prefetched_.clear();
  return RoundTrip(std::move(points), "{}", true);
}

asio::awaitable<HookAnswer> Hooks::Ask(std::string point, std::string given) {
  HookAnswer answer = co_await Fetch(point, std::move(given));
  const bool is_guard = point.starts_with("guard.");
  if (answer.Is("failed") || (is_guard && answer.Is("malformed"))) {
    throw std::runtime_error(FailureOf(point, answer));
  }
  co_return OrDefault(std::move(answer));
}

asio::awaitable<HookAnswer> Hooks::AskOrReplay(std::string point, std::string agent) {
  HookAnswer answer = co_await Fetch(point, "{}");
  const std::string key = point + " " + agent;
  if (answer.Is("answered") || answer.Is("use_default")) {
    // Messages are valid only in their own round, so an answer that has them cannot be replayed.
    std::string kept = answer.value.contains("messages") ? "" : DumpJson(answer.value);
    const auto [last, is_first] = last_kept_.try_emplace(point);
    if (is_first || last->second != kept) store_.KeepAnswer(key, last->second = std::move(kept));
  }
  if (!answer.Is("failed")) co_return OrDefault(std::move(answer));

  auto request = store_.journal().lastAnswerRequest();
  request.setKey(AsText(key));
  const auto last = co_await rpc::Await(request.send());
  if (last.getAnswer().size() == 0) {
    throw std::runtime_error(FailureOf(point, answer) +
                             "\nIt has given no earlier answer that could stand in for this one.");
  }
  store_.Append(FallbackEvent(point, answer.reason, last.getAgeMs()));
  Json value = ParseJson(FromWire(last.getAnswer()), kMaxAnswerDepth);
  if (value.is_null()) co_return HookAnswer();
  co_return HookAnswer{"answered", std::move(value)};
}

asio::awaitable<HookAnswer> Hooks::Fetch(std::string point, std::string given) {
  if (!prefetched_.contains(point)) {
    if (!MayHave(point)) co_return HookAnswer{"absent"};
    co_await RoundTrip(point, std::move(given), false);
  }
  auto answer = prefetched_.extract(point);
  if (answer.empty()) throw std::runtime_error("the tool host left out the answer of " + point);
  co_return std::move(answer.mapped());
}

asio::awaitable<bool> Hooks::RoundTrip(std::string points, std::string given, bool opens_round) {
  auto request = run_.hookRequest();
  request.setName(AsText(points));
  request.setTurn(AsText(R"({"turn":)" + turn_() + R"(,"given":)" + given + R"(,"opens_round":)" +
                         (opens_round ? "true}" : "false}")));
  allows_edits_ = MayEdit(points);
  KJ_DEFER(allows_edits_ = false);
  const auto response = co_await rpc::Await(request.send());
  Json reply = ParseJson(FromWire(response.getVerdict()), kMaxAnswerDepth);
  if (Member(reply, "has_late_results") == true) co_return false;
  if (const std::string& problem = TextMember(reply, "problem"); !problem.empty()) {
    throw std::runtime_error(problem);
  }
  if (reply.contains("defined")) defined_ = reply["defined"].get<std::set<std::string>>();
  for (Json& answer : reply["answers"]) {
    prefetched_[TextMember(answer, "hook")] = {
        TextMember(answer, "decision"), Member(answer, "value"),
        TextMember(answer, "reason") + TextMember(answer, "error")};
  }
  co_return true;
}

}  // namespace splox::loop

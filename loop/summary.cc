#include "loop/summary.h"

#include <algorithm>

#include "base/ascii.h"
#include "loop/events.h"
#include "loop/generated_files.h"
#include "loop/long_texts.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

constexpr unsigned kMostBadSummariesInARow = 3;
constexpr uint64_t kSmallestPieceTokens = 200;

// The middle of a log that needs more requests than this is not read.
constexpr uint64_t kMostPieces = 40;
constexpr uint64_t kMostExcerptTokens = 8000;

// A model that is not given a length stays below this one.
constexpr uint64_t kUsualSummaryTokens = 2000;

void CollectUserWords(std::span<const Message> messages, std::vector<std::string>& words) {
  for (const Message& message : messages) {
    if (message.is_withheld) continue;
    if (!message.user_words.empty()) {
      words.insert(words.end(), message.user_words.begin(), message.user_words.end());
    } else if (message.folded) {
      CollectUserWords(*message.folded, words);
    } else if (message.is_from_person()) {
      words.push_back(message.text);
    }
  }
}

// The newest message comes first in rank, then the chat's opening one, and then the newer of the
// others. The result is in the order of the chat.
asio::awaitable<std::vector<std::string>> ChooseUserWords(RunState& state,
                                                          std::vector<std::string> words,
                                                          uint64_t room) {
  const uint64_t longest = words.size() == 1 ? room : room / 2;
  std::vector<std::string> chosen(words.size());
  for (size_t rank = 0; rank < words.size(); ++rank) {
    const size_t at = rank == 1 ? 0 : words.size() - std::max<size_t>(rank, 1);
    const uint64_t tokens = EstimateTokens(words[at]) + 1;
    if (std::min(tokens, longest) > room) break;
    room -= std::min(tokens, longest);
    std::string advice;
    if (tokens > longest) advice = co_await SaveLongText(state, words[at]);
    chosen[at] = CutToTokens(words[at], longest, advice);
  }
  std::erase(chosen, "");
  co_return chosen;
}

// Ends between two steps of the log, unless that would leave the piece less than half full.
std::string_view NextPiece(std::string_view log, uint64_t tokens) {
  const std::string_view most = FirstTokens(log, tokens);
  const size_t step = most.rfind("\n\n[");
  const bool has_step = step != std::string_view::npos && step > most.size() / 2;
  return has_step && most.size() < log.size() ? most.substr(0, step + 2) : most;
}

class Summarizer {
 public:
  Summarizer(RunState& state, Progress& progress, ErrorVerdict& verdict, SummarySizes sizes)
      : state_(state), progress_(progress), verdict_(verdict), sizes_(sizes) {}

  // The result has the usage of the last request. That of the others is stored here.
  asio::awaitable<Message> Write(std::string rules, std::string log) {
    rules_ = std::move(rules);
    std::string_view unread = log;
    while (!unread.empty() && bad_in_a_row_ < kMostBadSummariesInARow) {
      unread = log = CutToTokens(unread, sizes_.piece * kMostPieces);
      const std::string_view piece = NextPiece(unread, sizes_.piece);
      std::optional<Message> reply = co_await TryToAsk(piece);
      if (!reply) continue;
      state_.Count(reply->usage);
      const bool is_good = reply->finish == Message::Finish::kComplete && !IsBlank(reply->text);
      if (is_good) {
        co_await SaveGeneratedFiles(state_.store, *reply);
        if (piece.size() == unread.size()) co_return std::move(*reply);
        so_far_ = CutToTokens(reply->text, std::max(sizes_.summary, kSmallestPieceTokens));
        unread.remove_prefix(piece.size());
        bad_in_a_row_ = 0;
      } else {
        AskForLess(piece);
      }
      state_.store.Append(SpentEvent("summary", reply->usage));
    }
    co_return co_await Excerpt(unread);
  }

 private:
  // Empty if the provider has refused the request. The next attempt has then been prepared.
  asio::awaitable<std::optional<Message>> TryToAsk(std::string_view piece) {
    std::optional<InputRefused> refusal;
    try {
      co_return co_await Ask(piece);
    } catch (const InputRefused& refused) {
      refusal = refused;
    } catch (const boost::system::system_error&) {
      throw;  // The run was cancelled.
    } catch (const std::runtime_error&) {
      if (verdict_.ends_run || verdict_.repeat_after) throw;
    }
    if (refusal) {
      const std::string reason = refusal->what();
      co_await progress_.Failed(reason);
      // As a plain error, since the caller's own request has not been refused.
      if (verdict_.ends_run || verdict_.has_changed) throw std::runtime_error(reason);
      verdict_ = {};
      Narrow(piece, *refusal);
    } else {
      co_await RequireProvider();
      AskForLess(piece);
    }
    co_return std::nullopt;
  }

  asio::awaitable<Message> Ask(std::string_view piece) {
    std::string system = SummarizerPrompt(rules_), text = "<chat>\n";
    if (sizes_.summary < kUsualSummaryTokens)
      system += " Use at most " + std::to_string(sizes_.summary / 2) + " words.";
    if (!so_far_.empty()) text += "[summary of what came before]\n" + so_far_ + "\n\n";
    text.append(piece).append("</chat>");
    HiddenProgress progress(&progress_, true);
    co_return co_await AskAgentsModel(std::move(system), std::move(text), progress);
  }

  asio::awaitable<Message> AskAgentsModel(std::string system, std::string text,
                                          Progress& progress) {
    const ModelChoice choice = state_.model;
    Model* model = co_await state_.models.Open(choice);
    co_await state_.store.Flush();
    const Message question{.text = std::move(text)};
    const Prompt prompt{choice.model, system, "{}", {}, std::span(&question, 1)};
    verdict_ = {};
    co_return co_await model->Ask(prompt, progress);
  }

  // An outage or a wrong key must fail the run, and not cost the chat its history. So the summary
  // is given up only if the provider answers another question.
  asio::awaitable<void> RequireProvider() {
    HiddenProgress progress(&progress_);
    const Message reply = co_await AskAgentsModel("", "Say OK.", progress);
    state_.Count(reply.usage);
    state_.store.Append(SpentEvent("summary", reply.usage));
  }

  void Narrow(std::string_view piece, const InputRefused& refusal) {
    const bool can_shrink =
        refusal.cause == InputRefused::Cause::kTooLong && sizes_.piece > kSmallestPieceTokens;
    if (!can_shrink) bad_in_a_row_ = kMostBadSummariesInARow;
    uint64_t tokens = EstimateTokens(piece) / 2;
    if (refusal.window_tokens > 0) tokens = std::min(tokens, refusal.window_tokens / 2);
    sizes_.piece = std::max(tokens, kSmallestPieceTokens);
    sizes_.summary = std::min(sizes_.summary, sizes_.piece / 2);
    so_far_ = CutToTokens(so_far_, sizes_.piece);
  }

  void AskForLess(std::string_view piece) {
    ++bad_in_a_row_;
    sizes_.piece = std::max(EstimateTokens(piece) / 2, std::min(sizes_.piece, kUsualSummaryTokens));
    sizes_.summary = std::max(std::min(sizes_.summary, kUsualSummaryTokens) / 2, uint64_t{100});
  }

  asio::awaitable<Message> Excerpt(std::string_view unread) {
    state_.store.Append(LogEvent("The model wrote no usable summary, so an excerpt stands in.\n"));
    const std::string advice = co_await SaveLongText(state_, std::string(unread));
    Message excerpt{.text = so_far_.empty() ? "" : so_far_ + "\n\n"};
    excerpt.text += "No summary could be written of this part, so here is an excerpt:\n\n" +
                    CutToTokens(unread, excerpt_tokens_, advice);
    excerpt.usage.cost = 0;
    co_return excerpt;
  }

  RunState& state_;
  Progress& progress_;
  ErrorVerdict& verdict_;
  SummarySizes sizes_;
  const uint64_t excerpt_tokens_ =
      std::min({sizes_.summary, sizes_.user_words, kMostExcerptTokens});
  std::string rules_;
  std::string so_far_;  // The summary of the pieces that have been read.
  unsigned bad_in_a_row_ = 0;
};

}  // namespace

asio::awaitable<void> Summarize(RunState& state, Progress& progress, ErrorVerdict& verdict,
                                size_t cut, SummarySizes sizes) {
  const std::string given = DumpJson({{"prompt", state.memory.summarize_prompt}});
  const HookAnswer hook = co_await state.hooks.Ask(point::kSummarize, given);
  const std::string rules = hook.Is("answered") ? hook.text() : state.memory.summarize_prompt;
  const auto older = std::span(state.window.messages()).first(cut);
  const size_t keeps = state.window.messages().size() - cut;
  std::vector<std::string> words;
  CollectUserWords(older, words);
  Summarizer summarizer(state, progress, verdict, sizes);
  const Message written = co_await summarizer.Write(rules, Transcript(older, sizes.piece));
  Message summary{.text = written.text, .keeps = keeps, .usage = written.usage};
  summary.user_words = co_await ChooseUserWords(state, std::move(words), sizes.user_words);
  const std::string event = SummaryEvent(summary);
  state.Apply(std::move(summary), event);
}

}  // namespace splox::loop

#include "loop/long_texts.h"

#include <algorithm>
#include <bit>

#include "loop/history.h"
#include "loop/images.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

constexpr char kLongTextFolder[] = "/tmp/splox-long-texts/";
constexpr std::string_view kToolsThatReadFiles[] = {"compute_exec", "compute_read_file",
                                                    "compute_grep", "compute_python"};

// The note takes about half of this.
constexpr uint64_t kShortestCutTokens = 120;

// In JSON a command's output is one line, which neither grep nor a range of lines can divide. So
// each member is written on lines of its own.
std::string AsLines(std::string text) {
  const Json parsed = text.starts_with('{') ? ParseJsonOrNull(text) : Json();
  if (!parsed.is_object()) return text;
  std::string lines;
  for (const auto& [key, value] : parsed.items()) {
    lines += key + ":\n";
    if (value.is_array()) {
      for (const Json& element : value) lines += DumpJson(element) + "\n";
    } else {
      lines += (value.is_string() ? value.get<std::string>() : DumpJson(value)) + "\n";
    }
  }
  return lines;
}

// The result is still a JSON object, with the same keys if they fit.
std::string CutArguments(const std::string& arguments, uint64_t tokens, const std::string& advice) {
  Json parsed = ParseJsonOrNull(arguments);
  for (Json& value : parsed) {
    const std::string text = value.is_string() ? value.get<std::string>() : DumpJson(value);
    if (EstimateTokens(text) > tokens / 2) value = CutToTokens(text, tokens * 3 / 4, advice);
  }
  std::string cut = DumpJson(parsed);
  if (parsed.is_object() && EstimateTokens(cut) <= tokens) return cut;
  return DumpJson({{"arguments", CutToTokens(arguments, tokens * 3 / 4, advice)}});
}

// Decides how much of each text and how many images stay.
class CutPlan {
 public:
  CutPlan(const std::vector<Message>& messages, uint64_t room) : room_(room) {
    images = std::min<uint64_t>(CountImages(messages), room * 2 / 3 / kTokensPerImage);
    uncut_ = EstimateTokens(messages) - (CountImages(messages) - images) * kTokensPerImage;
    for (const Message& message : messages) {
      Note(message.text, message.role);
      for (const Call& call : message.calls) Note(call.arguments, message.role);
    }
    // Some room is left free, for the notes about images and for the next round.
    for (uint64_t step = std::bit_floor(room); step > 0; step /= 2) {
      if (TotalAt(length_ + step) <= room * 4 / 5) length_ += step;
    }
  }

  bool Fits() const { return TotalAt(length_) <= room_; }
  uint64_t LengthFor(Message::Role role) const { return LengthFor(role, length_); }

  uint64_t images = 0;

 private:
  void Note(std::string_view text, Message::Role role) {
    texts_.emplace_back(EstimateTokens(text), role);
    uncut_ -= texts_.back().first;
  }

  // The user's words are worth more than any one result.
  uint64_t LengthFor(Message::Role role, uint64_t length) const {
    return role == Message::Role::kUser ? std::max(length, room_ / 3) : length;
  }

  uint64_t TotalAt(uint64_t length) const {
    uint64_t total = uncut_;
    for (const auto& [tokens, role] : texts_) total += std::min(tokens, LengthFor(role, length));
    return total;
  }

  uint64_t room_;
  uint64_t uncut_ = 0;  // The tokens that are not in texts.
  std::vector<std::pair<uint64_t, Message::Role>> texts_;
  uint64_t length_ = kShortestCutTokens;
};

}  // namespace

asio::awaitable<std::string> SaveLongText(RunState& state, std::string text) {
  const auto reads_files = [](const Tool& tool) {
    return std::ranges::count(kToolsThatReadFiles, tool.name) > 0;
  };
  if (std::ranges::none_of(state.toolbox.tools(), reads_files)) co_return "It is too long for you";
  text = AsLines(std::move(text));
  // The name follows from the text, so that a text which is cut again makes no second file.
  const auto name = static_cast<uint64_t>(std::hash<std::string>()(text)) >> 16;
  const std::string path = kj::str(kLongTextFolder, kj::hex(name), ".txt").cStr();
  auto request = state.store.journal().saveFileRequest();
  request.setPath(AsText(path));
  request.setBytes(kj::arrayPtr(text.data(), text.size()).asBytes());
  request.setScratch(true);
  try {
    co_await rpc::Await(request.send());
  } catch (const kj::Exception&) {
    co_return "It is too long for you, and could not be saved in a file";
  }
  co_return "The whole text is in " + path + " to search, or to read in small parts";
}

bool HasHugeResult(const std::vector<Message>& messages) {
  return std::ranges::any_of(std::span(messages).subspan(FirstNewMessage(messages)),
                             [](const Message& message) { return message.whole != nullptr; });
}

asio::awaitable<void> SaveHugeResults(RunState& state) {
  const std::vector<Message>& messages = state.window.messages();
  Adjustment cuts{.reason = "The model is given only the start and the end of a very long result."};
  for (size_t at = FirstNewMessage(messages); at < messages.size(); ++at) {
    const Message& result = messages[at];
    if (!result.whole) continue;
    const std::string advice = co_await SaveLongText(state, *result.whole);
    const uint64_t tokens = EstimateTokens(result.whole->substr(0, kMaxResultBytes));
    cuts.replacements.push_back(Replacement::Of(messages, at));
    cuts.replacements.back().text = CutToTokens(*result.whole, tokens * 9 / 10, advice);
  }
  state.Adjust(std::move(cuts));
}

bool CanCutToFit(const std::vector<Message>& messages, uint64_t room) {
  return CutPlan(messages, room).Fits();
}

asio::awaitable<std::vector<Replacement>> CutToFit(RunState& state,
                                                   const std::vector<Message>& messages,
                                                   uint64_t room) {
  CutPlan plan(messages, room);
  std::vector<Replacement> replacements;
  for (size_t at = messages.size(); at-- > 0;) {
    const Message& message = messages[at];
    const uint64_t length = plan.LengthFor(message.role);
    Replacement cut = Replacement::Of(messages, at);
    bool is_cut = EstimateTokens(cut.text) > length;
    if (is_cut) {
      const std::string& whole = message.whole ? *message.whole : message.text;
      const std::string advice = co_await SaveLongText(state, whole);
      cut.text = CutToTokens(whole, length, advice);
    }
    for (std::string& arguments : cut.arguments) {
      if (EstimateTokens(arguments) <= length) continue;
      const std::string advice = co_await SaveLongText(state, arguments);
      arguments = CutArguments(arguments, length, advice);
      is_cut = true;
    }
    for (; cut.images > plan.images; --cut.images) {
      cut.text += ImageNote(messages, at, "is not shown: your context window has no room for it.");
      is_cut = true;
    }
    plan.images -= cut.images;
    if (is_cut) replacements.push_back(std::move(cut));
  }
  co_return replacements;
}

}  // namespace splox::loop

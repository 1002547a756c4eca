#include "supervisor/runs/inbox.h"

#include <algorithm>
#include <utility>

#include "base/json_text.h"

namespace splox {
namespace {

constexpr size_t kMostPictures = 20;
constexpr size_t kMostPictureBytes = 24 << 20;

}  // namespace

void Inbox::Expect(std::string operation, kj::Promise<std::string> result, std::string tool,
                   std::string arguments) {
  Entry& entry = entries_.emplace_back();
  entry.late = {std::move(operation), std::move(tool), std::move(arguments)};
  const auto report_failure = [](kj::Exception&& failure) {
    return ObjectText({{"status", EncodeJsonString("lost")},
                       {"message", EncodeJsonString(failure.getDescription().cStr())}});
  };
  auto settled = result.catch_(kj::cp(report_failure)).then([this, &entry](std::string json) {
    entry.late.result = std::move(json);
    entry.has_ended = true;
    const bool is_news = has_results() || Awaited().empty();
    if (is_news && changed_.get() != nullptr) changed_->fulfill();
  });
  entry.watching = settled.eagerlyEvaluate(nullptr);
}

bool Inbox::has_results() const {
  return std::ranges::any_of(entries_, [](auto& entry) { return !entry.late.result.empty(); });
}

std::vector<LateResult> Inbox::TakeResults() {
  std::vector<LateResult> results;
  for (Entry& entry : entries_) {
    if (!entry.late.result.empty()) results.push_back(std::move(entry.late));
  }
  std::erase_if(entries_, [](const Entry& entry) { return entry.has_ended; });
  return results;
}

std::vector<std::string> Inbox::Awaited() const {
  std::vector<std::string> operations;
  for (const Entry& entry : entries_) {
    if (entry.is_awaited && !entry.has_ended) operations.push_back(entry.late.operation);
  }
  return operations;
}

kj::Promise<void> Inbox::WhenChanged() {
  if (has_results() || Awaited().empty()) return kj::READY_NOW;
  auto changed = kj::newPromiseAndFulfiller<void>();
  changed_ = kj::mv(changed.fulfiller);
  return kj::mv(changed.promise);
}

void Inbox::StopWaiting() {
  for (Entry& entry : entries_) entry.is_awaited = false;
}

void Inbox::AddPictures(const std::vector<std::string_view>& pictures) {
  pictures_.insert(pictures_.end(), pictures.begin(), pictures.end());
  size_t kept = 0, bytes = 0;
  for (auto picture = pictures_.rbegin(); picture != pictures_.rend(); ++picture, ++kept) {
    bytes += picture->size();
    if (kept == kMostPictures || bytes > kMostPictureBytes) break;
  }
  pictures_.erase(pictures_.begin(), pictures_.end() - static_cast<ptrdiff_t>(kept));
}

std::vector<std::string> Inbox::TakePictures() { return std::exchange(pictures_, {}); }

void Inbox::Close() {
  entries_.clear();
  pictures_.clear();
}

}  // namespace splox

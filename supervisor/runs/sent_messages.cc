#include "supervisor/runs/sent_messages.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/json_members.h"

namespace splox {
namespace {

constexpr size_t kMostUnreadMessages = 100;
constexpr size_t kMostUnreadBytes = 48 << 20;

}  // namespace

void SentMessages::RequireRoom(size_t bytes) const {
  for (const std::string& event : events_) bytes += event.size();
  if (events_.size() < kMostUnreadMessages && bytes <= kMostUnreadBytes) return;
  FailForNow(
      "at most 100 messages, of 48 MiB together, can wait for a run's next round. Send this one "
      "once the model has read the others.");
}

kj::Promise<void> SentMessages::InTurn(kj::Function<kj::Promise<void>()> work) {
  auto ended = kj::newPromiseAndFulfiller<void>();
  auto earlier = last_turn_.fork();
  last_turn_ =
      earlier.addBranch().then([own = kj::mv(ended.promise)]() mutable { return kj::mv(own); });
  return earlier.addBranch()
      .then(kj::mv(work))
      .attach(kj::defer([fulfiller = kj::mv(ended.fulfiller)]() mutable { fulfiller->fulfill(); }));
}

void SentMessages::Add(std::string event) {
  events_.push_back(std::move(event));
  if (arrived_.get() != nullptr) arrived_->fulfill();
}

void SentMessages::Restore(std::vector<std::string> events) {
  const auto id_of = [](const std::string& event) { return MemberWord(event, "id"); };
  std::erase_if(events, [&](const std::string& event) {
    return std::ranges::count(events_, id_of(event), id_of) > 0;
  });
  events_.insert(events_.begin(), std::move_iterator(events.begin()),
                 std::move_iterator(events.end()));
}

std::vector<std::string> SentMessages::Take() { return std::exchange(events_, {}); }

kj::Promise<void> SentMessages::WhenAny() {
  if (!empty()) return kj::READY_NOW;
  auto arrived = kj::newPromiseAndFulfiller<void>();
  arrived_ = kj::mv(arrived.fulfiller);
  return kj::mv(arrived.promise);
}

void SentMessages::Unseal() {
  is_sealed_ = false;
  for (auto& sender : senders_) sender->fulfill();
  senders_.clear();
}

kj::Promise<void> SentMessages::WhenUnsealed() {
  if (!is_sealed_) return kj::READY_NOW;
  auto unsealed = kj::newPromiseAndFulfiller<void>();
  senders_.push_back(kj::mv(unsealed.fulfiller));
  return kj::mv(unsealed.promise);
}

}  // namespace splox

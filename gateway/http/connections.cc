#include "gateway/http/connections.h"

#include <algorithm>
#include <utility>

namespace splox::gateway {
namespace {

constexpr uint64_t kMostHttpConnections = 4096;

// The owners share enough memory for 16 of the largest bodies, and at least 1 GiB. Unowned
// connections share a quarter as much.
constexpr uint64_t kOwnedBodies = 16, kUnownedFraction = 4;
constexpr uint64_t kLeastCountedBody = 64 << 20, kMostCountedBody = uint64_t{1} << 50;

// An owner that has no memory left can still make small requests, such as one to end a command.
constexpr uint64_t kBytesNeverRefused = 64 << 10;

}  // namespace

ConnectionTable::ConnectionTable(uint64_t body_limit)
    : owned_bytes_limit_(kOwnedBodies *
                         std::clamp(body_limit, kLeastCountedBody, kMostCountedBody)) {}

bool ConnectionTable::is_full() const { return size() >= kMostHttpConnections; }

void ConnectionTable::EvictOldestUnowned() {
  if (!unowned_.empty()) unowned_.front()->Evict();
}

void ConnectionTable::EvictRevoked() {
  for (HttpConnection* connection : all_) {
    if (connection->is_revoked && connection->is_revoked()) connection->Evict();
  }
}

bool ConnectionTable::HasRoom(const Account& owner, uint64_t Account::*what, uint64_t more,
                              uint64_t all) const {
  uint64_t of_others = 0;
  for (const auto& [name, account] : owners_) {
    if (&account != &owner) of_others += account.*what;
  }
  return 2 * (owner.*what + more) + of_others <= all;
}

void ConnectionTable::TrimUnowned() {
  while (unowned_account_.bytes > owned_bytes_limit_ / kUnownedFraction && !unowned_.empty())
    (*std::ranges::max_element(unowned_, {}, &HttpConnection::bytes_))->Evict();
}

HttpConnection::HttpConnection(ConnectionTable& table, std::function<void()> close)
    : table_(table), close_(std::move(close)) {
  table_.all_.insert(this);
  Enter(table_.unowned_account_);
}

HttpConnection::~HttpConnection() {
  Leave();
  table_.all_.erase(this);
}

bool HttpConnection::TryAssignTo(const std::string& owner) {
  ConnectionTable::Account& account = table_.owners_[owner];
  if (account_ == nullptr ||
      !table_.HasRoom(account, &ConnectionTable::Account::requests, 1, kMostHttpConnections))
    return false;
  const uint64_t held = bytes_;
  Leave();
  Enter(account);
  return TryHold(held);
}

bool HttpConnection::TryHold(uint64_t bytes) {
  if (account_ == nullptr) return false;
  if (!is_unowned() && bytes_ + bytes > kBytesNeverRefused &&
      !table_.HasRoom(*account_, &ConnectionTable::Account::bytes, bytes,
                      table_.owned_bytes_limit_))
    return false;
  bytes_ += bytes;
  account_->bytes += bytes;
  table_.TrimUnowned();
  return account_ != nullptr;
}

void HttpConnection::Release(uint64_t bytes) {
  if (account_ == nullptr) return;
  bytes_ -= bytes;
  account_->bytes -= bytes;
}

std::shared_ptr<void> HttpConnection::TakeHeldBytes() {
  const uint64_t bytes = std::exchange(bytes_, 0);
  return {account_, [bytes](ConnectionTable::Account* account) {
            if (account != nullptr) account->bytes -= bytes;
          }};
}

void HttpConnection::EndRequest() {
  is_revoked = nullptr;
  if (account_ == nullptr) return;
  Leave();
  Enter(table_.unowned_account_);
}

void HttpConnection::Enter(ConnectionTable::Account& account) {
  account_ = &account;
  ++account.requests;
  if (is_unowned()) place_ = table_.unowned_.insert(table_.unowned_.end(), this);
}

void HttpConnection::Leave() {
  if (account_ == nullptr) return;
  Release(bytes_);
  if (is_unowned()) table_.unowned_.erase(place_);
  --std::exchange(account_, nullptr)->requests;
}

void HttpConnection::Evict() {
  Leave();
  close_();
}

}  // namespace splox::gateway

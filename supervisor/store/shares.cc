#include "supervisor/store/shares.h"

#include <algorithm>

#include "base/clock.h"
#include "base/config_advice.h"
#include "base/errors.h"
#include "base/names.h"

namespace splox {
namespace {

constexpr int kMostSharesOfASandbox = 64;
constexpr int kMostPreviewsOfASandbox = 256;

bool HasExpired(const Share& share) {
  return share.is_preview() && share.expires_at <= NowMilliseconds();
}

}  // namespace

Shares::Shares(Database& database) : database_(database) {
  database_.Run("SELECT sandbox_id, port, token, expires_at FROM shares", {}, [this](auto& row) {
    Insert({row.Text(0), static_cast<uint16_t>(row.Integer(1)), row.Text(2), row.Integer(3)});
  });
}

void Shares::SetUrlParts(std::string before, std::string after) {
  before_ = std::move(before);
  after_ = std::move(after);
}

Share Shares::Add(const std::string& sandbox_id, uint16_t port, bool stored, int64_t expires_at) {
  if (!has_gateway()) {
    Fail(
        "this node shares no ports, since it serves no HTTP. Its operator can add [gateway] to "
        "the config." +
        std::string(kRestartAdvice));
  }
  if (port == 0) Fail("a port is a number from 1 to 65535");
  if (EraseIf(HasExpired) > 0) {
    database_.Run("DELETE FROM shares WHERE expires_at BETWEEN 1 AND ?", {NowMilliseconds()});
  }
  Share share{sandbox_id, port, RandomId(16), expires_at};
  int alike = 0;
  for (const Share& other : Of(sandbox_id)) {
    if (other.is_preview() != share.is_preview()) continue;
    if (!other.is_preview() && other.port == port) return other;
    ++alike;
  }
  if (share.is_preview() && alike >= kMostPreviewsOfASandbox) {
    Fail("a sandbox has at most 256 previews that have not expired. Revoke those of a port.");
  }
  if (!share.is_preview() && alike >= kMostSharesOfASandbox) {
    Fail("a sandbox shares at most 64 ports. Revoke one.");
  }
  if (stored) {
    database_.Run("INSERT INTO shares VALUES (?, ?, ?, ?)",
                  {sandbox_id, int64_t{port}, share.token, expires_at});
  }
  Insert(share);
  return share;
}

bool Shares::Revoke(const std::string& sandbox_id, uint16_t port, Which which) {
  const bool all = which == Which::kAll;
  const auto ends = [&](const Share& share) {
    return share.sandbox_id == sandbox_id && share.port == port && (all || share.is_preview());
  };
  if (std::ranges::none_of(by_token_, [&](const auto& open) { return ends(open.second.share); }))
    return false;
  // The record goes first. If the store refuses that, the share stays listed, as it would after a
  // restart.
  database_.Run("DELETE FROM shares WHERE sandbox_id = ? AND port = ? AND (? OR expires_at)",
                {sandbox_id, int64_t{port}, int64_t{all}});
  return EraseIf(ends) > 0;
}

void Shares::Forget(const std::string& sandbox_id) {
  EraseIf([&](const Share& share) { return share.sandbox_id == sandbox_id; });
}

std::vector<Share> Shares::Of(const std::string& sandbox_id) const {
  std::vector<Share> own;
  for (const auto& [token, open] : by_token_) {
    if (open.share.sandbox_id == sandbox_id && !HasExpired(open.share)) own.push_back(open.share);
  }
  std::ranges::sort(own, {},
                    [](const Share& share) { return std::pair(share.port, share.expires_at); });
  return own;
}

std::optional<Share> Shares::Find(const std::string& token) const {
  const auto found = by_token_.find(token);
  if (found == by_token_.end() || HasExpired(found->second.share)) return std::nullopt;
  return found->second.share;
}

kj::Promise<void> Shares::WhenRevoked(const std::string& token) {
  const auto found = by_token_.find(token);
  return found == by_token_.end() ? kj::READY_NOW : found->second.revoked.addBranch();
}

void Shares::Insert(const Share& share) {
  auto end = kj::newPromiseAndFulfiller<void>();
  by_token_.emplace(share.token, Open{share, kj::mv(end.fulfiller), end.promise.fork()});
}

size_t Shares::EraseIf(const std::function<bool(const Share&)>& ends) {
  const size_t before = by_token_.size();
  for (auto open = by_token_.begin(); open != by_token_.end();) {
    if (ends(open->second.share)) {
      open->second.revoke->fulfill();
      open = by_token_.erase(open);
    } else {
      ++open;
    }
  }
  return before - by_token_.size();
}

}  // namespace splox

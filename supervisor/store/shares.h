// The ports of sandboxes that are shared under a URL, and their tokens.
#pragma once

#include <kj/async.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

// A URL that reaches a port of a sandbox. An operator's lasts until it is revoked, and a port has
// one of those. A *preview* is an agent's, and expires; a port may have several.
struct Share {
  bool is_preview() const { return expires_at != 0; }

  std::string sandbox_id;
  uint16_t port;
  std::string token;
  int64_t expires_at = 0;  // In milliseconds since 1970.
};

// The shares of all sandboxes. No method returns one that has expired.
class Shares {
 public:
  explicit Shares(Database& database);

  // What comes before and after the token in a URL. Until it is called, no port can be shared.
  void SetUrlParts(std::string before, std::string after);
  bool has_gateway() const { return !before_.empty(); }
  std::string UrlOf(const std::string& token) const { return before_ + token + after_; }

  // With `expires_at`, this makes a new preview. Otherwise it returns the operator's share of the
  // port, and makes that if there is none. Only a `stored` share outlives the supervisor.
  Share Add(const std::string& sandbox_id, uint16_t port, bool stored, int64_t expires_at = 0);

  // Returns whether the port had such a share. Acknowledge it only after Database::Sync.
  enum class Which { kAll, kPreviews };
  bool Revoke(const std::string& sandbox_id, uint16_t port, Which which);

  // Ends the shares of a sandbox that is being removed. Store::DeleteSandbox deletes their records.
  void Forget(const std::string& sandbox_id);

  // Sorted by port. For each port, the operator's share comes first.
  std::vector<Share> Of(const std::string& sandbox_id) const;
  std::optional<Share> Find(const std::string& token) const;
  kj::Promise<void> WhenRevoked(const std::string& token);

 private:
  struct Open {
    Share share;
    kj::Own<kj::PromiseFulfiller<void>> revoke;
    kj::ForkedPromise<void> revoked;
  };

  void Insert(const Share& share);
  size_t EraseIf(const std::function<bool(const Share&)>& ends);

  Database& database_;
  std::string before_, after_;
  std::map<std::string, Open> by_token_;
};

}  // namespace splox

// Shares one listener's connections and memory between its clients, so that none locks out another.
//
// A request gets an *owner*, such as a tenant, once it has shown a credential. An owner may hold
// half of what the other owners leave free, and is refused more. Its requests never give way.
// Every other connection, an idle one too, is *unowned*. Those are closed to make room: the oldest
// when the listener is full, and the largest when they hold too much memory together.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace splox::gateway {

class HttpConnection;

// The open connections of one listener. It must outlive them.
class ConnectionTable {
 public:
  // The memory that the table shares out grows with `body_limit`, so that the largest body always
  // fits.
  explicit ConnectionTable(uint64_t body_limit);

  size_t size() const { return all_.size(); }
  bool is_full() const;
  void EvictOldestUnowned();
  void EvictRevoked();

 private:
  friend HttpConnection;

  struct Account {
    uint64_t requests = 0;
    uint64_t bytes = 0;
  };

  bool HasRoom(const Account& owner, uint64_t Account::*what, uint64_t more, uint64_t all) const;
  void TrimUnowned();

  const uint64_t owned_bytes_limit_;
  std::set<HttpConnection*> all_;
  std::map<std::string, Account> owners_;
  Account unowned_account_;
  std::list<HttpConnection*> unowned_;  // Oldest first.
};

// One connection's entry in the table, and what its requests share.
class HttpConnection {
 public:
  // `close` is called if the connection is evicted. It must not destroy this object at once.
  HttpConnection(ConnectionTable& table, std::function<void()> close);
  ~HttpConnection();
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;

  // These count the current request, or memory that it uses, against the limits. They return false
  // if there is no room.
  bool TryAssignTo(const std::string& owner);
  bool TryHold(uint64_t bytes);
  void Release(uint64_t bytes);

  // For data that outlives the request. The bytes that the request holds now stay counted until the
  // result is dropped.
  std::shared_ptr<void> TakeHeldBytes();

  // Releases all that the request held, and leaves the connection unowned.
  void EndRequest();

  // If set, it tells whether the credential of the current request has been revoked since.
  std::function<bool()> is_revoked;

  std::string right_credential;  // The last credential that the client sent, unless that was wrong.

 private:
  friend ConnectionTable;

  bool is_unowned() const { return account_ == &table_.unowned_account_; }
  void Enter(ConnectionTable::Account& account);
  void Leave();
  void Evict();

  ConnectionTable& table_;
  const std::function<void()> close_;
  ConnectionTable::Account* account_ = nullptr;  // Null once it has been evicted.
  std::list<HttpConnection*>::iterator place_;   // Valid while it is unowned.
  uint64_t bytes_ = 0;
};

}  // namespace splox::gateway

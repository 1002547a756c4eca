#include "supervisor/store/ledger.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "base/check.h"
#include "base/clock.h"
#include "base/json_text.h"
#include "base/log.h"
#include "rpc/sink_writer.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kMostInOneWrite = 256;
constexpr size_t kMostUnwritten = 10'000;  // While the store refuses them.
constexpr int64_t kEntriesAtOnce = 256;

// From ?1 up to ?2, about the sandbox ?3, as the tenant ?4 may see them.
constexpr char kMatching[] =
    " WHERE seq >= ?1 AND seq < ?2 AND ?3 IN ('', sandbox) AND (?4 IN ('', tenant) OR sandbox = "
    "'')";

}  // namespace

Ledger::Ledger(EventLoop& loop, Database& database, const std::string& table)
    : loop_(loop),
      database_(database),
      insert_("INSERT INTO " + table + " VALUES (?, ?, ?, ?, ?)"),
      select_("SELECT seq, time, sandbox, json FROM " + table + kMatching),
      select_numbers_("SELECT seq FROM " + table + kMatching + " ORDER BY seq DESC"),
      select_first_("SELECT min(seq) FROM " + table),
      select_last_("SELECT max(seq) FROM " + table),
      trim_("DELETE FROM " + table + " WHERE seq < ? AND (time < ? OR seq < ?) RETURNING seq") {
  database_.Run(select_last_.c_str(), {}, [&](auto& row) { next_ = row.Integer(0) + 1; });
}

void Ledger::Add(std::string sandbox, std::string json) {
  if (unwritten_.size() < kMostUnwritten || !failing_) {
    unwritten_.push_back({NowMilliseconds(), std::move(sandbox), std::move(json)});
  }
  if (unwritten_.size() >= kMostInOneWrite && !failing_) Flush();
  if (std::exchange(flush_due_, true)) return;
  loop_.Detach(kj::evalLast([this] {
    flush_due_ = false;
    sched_yield();  // The kernel tends to wake a worker on this processor, expecting us to wait.
    Flush();
  }));
}

void Ledger::Flush() {
  if (unwritten_.empty() || awaits_database_) return;
  if (database_.is_paused()) {
    awaits_database_ = true;
    return loop_.Detach(database_.WhenWritable([this] {
      awaits_database_ = false;
      Flush();
    }));
  }
  try {
    database_.Transact(Database::Commit::kWritten, [this] {
      for (int64_t seq = next_; const Entry& entry : unwritten_) {
        database_.Run(insert_.c_str(),
                      {seq++, entry.time, TenantOf(entry.sandbox), entry.sandbox, entry.json});
      }
    });
  } catch (...) {
    // A full disk must not keep an operator from removing what fills it.
    if (!std::exchange(failing_, true)) {
      log::Error("cannot write events or the audit log, and keeps up to ", kMostUnwritten,
                 " entries until it can: ", CurrentFailure());
    }
    return;
  }
  failing_ = false;
  next_ += std::ssize(unwritten_);
  unwritten_.clear();
  for (auto& follower : std::exchange(waiting_, {})) follower->fulfill();
}

int64_t Ledger::Next() {
  Flush();
  return next_ + (failing_ ? 0 : std::ssize(unwritten_));
}

Task<void> Ledger::Follow(Query query, rpc::EventSink::Client sink) {
  auto flushed = database_.WhenWritable([this] {
    Flush();
    return next_;
  });
  const int64_t end = co_await flushed;
  int64_t position = query.from;
  if (position < 0) position = co_await StartOfLast(-std::max(position, -end), query);
  rpc::SinkWriter writer;
  while (query.wait || position < end) {
    if (position >= next_) {
      auto added = kj::newPromiseAndFulfiller<void>();
      std::erase_if(waiting_, [](auto& follower) { return !follower->isWaiting(); });
      waiting_.push_back(kj::mv(added.fulfiller));
      co_await added.promise;
      continue;
    }
    const int64_t from = std::max(position, First());
    position = std::min(from + kEntriesAtOnce, next_);
    const std::vector<std::string> entries = Read(from, position, query);
    for (const std::string& entry : entries) co_await writer.Send(sink, entry);
    if (entries.empty()) co_await loop_.Yield();
  }
  co_await writer.WhenAllTaken();
}

Task<int64_t> Ledger::StartOfLast(int64_t count, const Query& query) {
  int64_t start = next_;
  const auto take = [&](const Database::Row& row) {
    if (count-- > 0) start = row.Integer(0);
  };
  for (int64_t until = next_; count > 0 && until > First(); until -= kEntriesAtOnce) {
    database_.Run(select_numbers_.c_str(),
                  {until - kEntriesAtOnce, until, query.sandbox, query.tenant}, take);
    co_await loop_.Yield();
  }
  co_return start;
}

std::vector<std::string> Ledger::Read(int64_t from, int64_t until, const Query& query) {
  std::vector<std::string> entries;
  database_.Run(select_.c_str(), {from, until, query.sandbox, query.tenant}, [&](auto& row) {
    std::string entry = ObjectText({{"seq", row.Text(0)}, {"time", row.Text(1)}});
    if (const std::string sandbox = row.Text(2); !sandbox.empty()) {
      entry = WithMember(std::move(entry), "sandbox",
                         EncodeJsonString(query.tenant.empty() ? sandbox : WithoutTenant(sandbox)));
    }
    entry.back() = ',';
    entries.push_back(entry.append(row.Text(3), 1));
  });
  return entries;
}

int64_t Ledger::First() {
  int64_t first = 0;
  database_.Run(select_first_.c_str(), {}, [&](auto& row) { first = row.Integer(0); });
  return first;
}

bool Ledger::Trim(int64_t before, int64_t most) {
  // The last one stays, for the next supervisor to count on from.
  const int64_t until = std::min(First() + kEntriesAtOnce, next_ - 1);
  bool deleted = false;
  database_.Run(trim_.c_str(), {until, before, next_ - most}, [&](auto&) { deleted = true; });
  return deleted;
}

void NodeEvents::AddAboutNode(const std::string& what) {
  Add("", ObjectText({{"type", EncodeJsonString("node." + what)}}));
}

}  // namespace splox

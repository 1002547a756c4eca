#include "supervisor/store/ledger.h"

#include <sched.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/json_text.h"
#include "base/log.h"
#include "rpc/sink_writer.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kMostInOneWrite = 256;
constexpr size_t kMostUnwritten = 10'000;  // The entries kept in memory while writes fail.
constexpr int64_t kEntriesAtOnce = 256;

// Matches the entries from number ?1 up to ?2 that are about the sandbox ?3, and that the tenant ?4
// may see.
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
      select_first_("SELECT min(seq) FROM " + table + " WHERE seq >= ?"),
      select_last_("SELECT max(seq) FROM " + table + " WHERE seq < ?"),
      select_excess_("SELECT tenant, (SELECT seq FROM " + table +
                     " WHERE tenant = crowded.tenant ORDER BY seq DESC LIMIT 1 OFFSET ?1) "
                     "FROM (SELECT tenant FROM " +
                     table + " GROUP BY tenant HAVING count(*) > ?1) AS crowded"),
      delete_old_("DELETE FROM " + table + " WHERE seq < ? AND time < ? RETURNING seq"),
      delete_excess_("DELETE FROM " + table + " WHERE seq IN (SELECT seq FROM " + table +
                     " WHERE tenant = ? AND seq <= ? ORDER BY seq LIMIT ?) RETURNING seq"),
      next_(LastBefore(INT64_MAX) + 1) {}

void Ledger::Add(std::string sandbox, std::string json) {
  std::string tenant = TenantOf(sandbox);
  AddFor(std::move(tenant), std::move(sandbox), std::move(json));
}

void Ledger::AddFor(std::string tenant, std::string sandbox, std::string json) {
  if (unwritten_.size() < kMostUnwritten || !failing_) {
    unwritten_.push_back(
        {NowMilliseconds(), std::move(tenant), std::move(sandbox), std::move(json)});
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
                      {seq++, entry.time, entry.tenant, entry.sandbox, entry.json});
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
    const int64_t from = FirstFrom(position);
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
  for (int64_t last = LastBefore(next_); count > 0 && last > 0;) {
    const int64_t from = last + 1 - kEntriesAtOnce;
    database_.Run(select_numbers_.c_str(), {from, last + 1, query.sandbox, query.tenant}, take);
    last = LastBefore(from);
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

int64_t Ledger::FirstFrom(int64_t seq) {
  int64_t first = 0;
  database_.Run(select_first_.c_str(), {seq}, [&](auto& row) { first = row.Integer(0); });
  return first == 0 ? next_ : first;
}

int64_t Ledger::LastBefore(int64_t seq) {
  int64_t last = 0;
  database_.Run(select_last_.c_str(), {seq}, [&](auto& row) { last = row.Integer(0); });
  return last;
}

Task<void> Ledger::DeleteOlderThan(int64_t time) {
  auto step = [this, time] {
    // The last entry stays, so that the next supervisor counts on from its number.
    const int64_t until = std::min(FirstFrom(0) + kEntriesAtOnce, next_ - 1);
    bool deleted = false;
    database_.Run(delete_old_.c_str(), {until, time}, [&](auto&) { deleted = true; });
    return deleted;
  };
  co_await database_.WriteInSlices(loop_, step);
}

Task<void> Ledger::KeepNewestOfEachTenant(int64_t most) {
  if (next_ - FirstFrom(0) <= most) co_return;
  using LastToDelete = std::map<std::string, int64_t>;  // By tenant.
  auto find = [sql = select_excess_.c_str(), most](Database& reader) {
    LastToDelete found;
    reader.Run(sql, {most}, [&](auto& row) { found[row.Text(0)] = row.Integer(1); });
    return found;
  };
  LastToDelete excess = co_await database_.Read<LastToDelete>(loop_, std::move(find));
  if (excess.empty()) co_return;
  auto step = [this, &excess] {
    bool deleted = false;
    const auto next = excess.begin();
    database_.Run(delete_excess_.c_str(), {next->first, next->second, kEntriesAtOnce},
                  [&](auto&) { deleted = true; });
    if (!deleted) excess.erase(next);
    return !excess.empty();
  };
  co_await database_.WriteInSlices(loop_, step);
}

void NodeEvents::AddAboutNode(const std::string& what) {
  Add("", ObjectText({{"type", EncodeJsonString("node." + what)}}));
}

}  // namespace splox

#include "supervisor/store/retention.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/store/mail.h"
#include "supervisor/store/old_chats.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestSweepGap = 60, kShortestSweepGap = 0.1;

double SweepGap(const RetentionConfig& retention) {
  double gap = kLongestSweepGap;
  for (const double kept : {retention.runs, retention.artifacts, retention.audit}) {
    if (kept > 0) gap = std::min(gap, kept / 4);
  }
  return std::max(gap, kShortestSweepGap);
}

// Returns zero for records that are kept forever, since none is older than that.
int64_t OldestKept(double seconds) {
  const auto now = static_cast<double>(NowMilliseconds());
  return seconds > 0 ? static_cast<int64_t>(std::max(now - seconds * 1000, 0.0)) : 0;
}

// The log is copied and emptied, and not renamed, because splox-loop has it open too.
void RotateLog(const fs::path& log, uint64_t most_bytes) {
  if (!fs::exists(log) || fs::file_size(log) <= most_bytes) return;
  std::error_code full;
  fs::copy_file(log, log.native() + ".1", fs::copy_options::overwrite_existing, full);
  fs::resize_file(log, 0);
}

Task<void> DeleteOldArtifacts(const RetentionParts& parts, int64_t before) {
  auto find = [before](Store& reader) { return reader.OldArtifacts(before); };
  const auto old = co_await parts.store.Read<std::vector<std::string>>(parts.loop, std::move(find));
  for (const std::string& id : old) {
    co_await parts.store.database().WhenWritable();
    if (parts.store.FindArtifact(id)) co_await parts.artifacts.Remove(id);
  }
}

// Also completes a deletion that an earlier supervisor began, whatever the config says now.
Task<void> DeleteOldChats(EventLoop& loop, Database& database, double kept_seconds) {
  OldChats old;
  auto step = [&] { return old.DeleteSome(database); };
  auto find = [before = OldestKept(kept_seconds)](Database& reader) {
    return OldChats::Find(reader, before);
  };
  do {
    co_await database.WriteInSlices(loop, step);
    if (kept_seconds > 0) old = co_await database.Read<OldChats>(loop, kj::cp(find));
  } while (!old.empty());
}

Task<void> TrimLedger(Ledger& ledger, const RetentionConfig& retention) {
  co_await ledger.DeleteOlderThan(OldestKept(retention.audit));
  co_await ledger.KeepNewestOfEachTenant(retention.audit_entries);
}

Task<void> SweepStore(const RetentionParts& parts) {
  const RetentionConfig& retention = parts.config;
  EventLoop& loop = parts.loop;
  parts.space.Balance();
  auto rotate = [log = parts.log_file, most = retention.log_bytes] { RotateLog(log, most); };
  co_await loop.OnThread(std::move(rotate));
  Database& database = parts.store.database();
  if (retention.artifacts > 0) co_await DeleteOldArtifacts(parts, OldestKept(retention.artifacts));
  co_await DeleteOldChats(loop, database, retention.runs);
  co_await TrimLedger(parts.audit, retention);
  co_await TrimLedger(parts.events, retention);
  auto merge = [&] { return parts.store.spending().MergeOldRow(NowMilliseconds()); };
  co_await database.WriteInSlices(loop, merge);
  const int64_t before = OldestKept(retention.audit);
  auto step = [&] { return Mail(database).DeleteAnswered(before) || parts.store.Shrink(); };
  co_await database.WriteInSlices(loop, step);
}

}  // namespace

Task<void> EnforceRetention(RetentionParts parts) {
  for (;;) {
    try {
      co_await SweepStore(parts);
    } catch (...) {
      log::Warning("cannot delete old records: ", CurrentFailure());
    }
    co_await parts.loop.After(SweepGap(parts.config));
  }
}

}  // namespace splox

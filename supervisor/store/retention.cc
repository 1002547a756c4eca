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

// Nothing is older than this if it is kept forever.
int64_t OldestKept(double seconds) {
  const auto now = static_cast<double>(NowMilliseconds());
  return seconds > 0 ? static_cast<int64_t>(std::max(now - seconds * 1000, 0.0)) : 0;
}

// In place, since the loop's process appends to it too.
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

Task<void> DeleteOldChats(EventLoop& loop, Database& database, int64_t before) {
  for (;;) {
    auto find = [before](Database& reader) { return OldChats::Find(reader, before); };
    OldChats old = co_await database.Read<OldChats>(loop, std::move(find));
    if (old.empty()) co_return;
    auto step = [&] { return old.DeleteSome(database); };
    co_await database.WriteInSlices(loop, step);
  }
}

Task<void> SweepStore(const RetentionParts& parts) {
  const RetentionConfig& retention = parts.config;
  EventLoop& loop = parts.loop;
  parts.space.Balance();
  auto rotate = [log = parts.log_file, most = retention.log_bytes] { RotateLog(log, most); };
  co_await loop.OnThread(std::move(rotate));
  Database& database = parts.store.database();
  if (retention.artifacts > 0) co_await DeleteOldArtifacts(parts, OldestKept(retention.artifacts));
  if (retention.runs > 0) co_await DeleteOldChats(loop, database, OldestKept(retention.runs));
  const int64_t before = OldestKept(retention.audit);
  auto step = [&] {
    return parts.audit.Trim(before, retention.audit_entries) ||
           parts.events.Trim(before, retention.audit_entries) ||
           Mail(database).DeleteAnswered(before) || parts.store.Shrink();
  };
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

// Deletes the records and files that [retention] in the config no longer keeps.
#pragma once

#include <filesystem>

#include "base/event_loop.h"
#include "supervisor/config/config.h"
#include "supervisor/store/artifacts.h"
#include "supervisor/store/ledger.h"
#include "supervisor/store/space.h"
#include "supervisor/store/store.h"

namespace splox {

struct RetentionParts {
  EventLoop& loop;
  const RetentionConfig& config;
  std::filesystem::path log_file;
  Store& store;
  Space& space;
  Artifacts& artifacts;
  NodeEvents& events;
  AuditLog& audit;
};

// Works a little at a time, for as long as the promise is held.
Task<void> EnforceRetention(RetentionParts parts);

}  // namespace splox

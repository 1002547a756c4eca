// Builds an entry of the audit log, without the secrets of the sandbox that it is about.
#pragma once

#include <string>
#include <string_view>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// One entry of the audit log, as docs/guides/connect-remotely.md describes it.
class AuditEntry {
 public:
  // Secrets of the sandbox's owner are taken out of every text.
  AuditEntry(std::string_view client, std::string_view action, Sandbox* sandbox = nullptr);

  // Names the sandbox that the entry is about. That sandbox need not exist.
  AuditEntry& About(const std::string& sandbox);

  // Counts the entry against that tenant's share of the log, whichever sandbox it is about. An
  // admin's tenant is empty, which changes nothing.
  AuditEntry& CausedBy(const std::string& tenant);

  // Each of these adds a field, and shortens its text if that is long.
  AuditEntry& Add(std::string_view key, const std::string& text);
  AuditEntry& AddJsonAsText(std::string_view key, const std::string& json);

  // Works like AddJsonAsText(), for JSON that may be too large to redact on the event loop.
  Task<void> AddLargeJsonAsText(EventLoop& loop, const char* key, std::string json);

  void WriteTo(AuditLog& log);

 private:
  AuditEntry& AddRedacted(std::string_view key, std::string text);

  const Secrets* secrets_;
  std::string sandbox_;
  std::string tenant_;
  std::string json_;
};

}  // namespace splox

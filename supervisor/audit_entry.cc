#include "supervisor/audit_entry.h"

#include "toolhost/json_text.h"

namespace splox {

constexpr size_t kMostAuditedBytes = 4096, kLongestAuditedName = 160;

AuditEntry::AuditEntry(std::string_view client, std::string_view action, Sandbox* sandbox)
    : secrets_(sandbox ? &sandbox->grants().secrets : nullptr),
      sandbox_(sandbox ? sandbox->name() : ""),
      json_(ObjectText({{"client", Quote(client)}, {"action", Quote(action)}})) {}

AuditEntry& AuditEntry::About(const std::string& sandbox) {
  sandbox_ = sandbox.substr(0, kLongestAuditedName);
  return *this;
}

AuditEntry& AuditEntry::Add(std::string_view key, const std::string& text) {
  // Redacted before it is cut, or the start of a secret could stay.
  std::string kept = secrets_ ? secrets_->Redact(text) : text;
  if (kept.size() > kMostAuditedBytes) {
    const std::string note = "... [" + std::to_string(kept.size()) + " bytes in all]";
    kept.replace(kMostAuditedBytes, std::string::npos, note);
  }
  json_ = WithMember(std::move(json_), key, Quote(kept));
  return *this;
}

AuditEntry& AuditEntry::AddJsonAsText(std::string_view key, const std::string& json) {
  return Add(key, secrets_ ? secrets_->RedactJson(json) : json);
}

void AuditEntry::WriteTo(Site& site) { site.audit.Add(std::move(sandbox_), std::move(json_)); }

}  // namespace splox

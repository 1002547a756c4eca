#include "supervisor/sandboxes/audit_entry.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

constexpr size_t kMostAuditedBytes = 4096, kLongestAuditedName = 160;
constexpr std::string_view kAuditedNames[] = {
    "actor",  "artifact", "decision", "eval",     "fork", "id",   "image", "in_place_of", "kind",
    "letter", "model",    "port",     "provider", "run",  "step", "tool",  "user"};

namespace {

// Redacts more than the strings: a secret may also be in a number, or in text that is not JSON.
std::string RedactJsonAsText(const Secrets& secrets, const std::string& json) {
  const std::string kept = secrets.RedactJson(json, JsonPlace::kText);
  std::string as_text = secrets.Redact(kept);
  if (as_text == kept || !Json::accept(kept)) return as_text;
  return secrets.RedactName(kept);
}

}  // namespace

AuditEntry::AuditEntry(std::string_view client, std::string_view action, Sandbox* sandbox)
    : secrets_(sandbox ? &sandbox->grants().secrets : nullptr),
      sandbox_(sandbox ? sandbox->name() : ""),
      tenant_(TenantOf(sandbox_)),
      json_(ObjectText(
          {{"client", EncodeJsonString(client)}, {"action", EncodeJsonString(action)}})) {}

AuditEntry& AuditEntry::About(const std::string& sandbox) {
  sandbox_ = sandbox.substr(0, kLongestAuditedName);
  if (tenant_.empty()) tenant_ = TenantOf(sandbox);
  return *this;
}

AuditEntry& AuditEntry::CausedBy(const std::string& tenant) {
  if (!tenant.empty()) tenant_ = tenant;
  return *this;
}

AuditEntry& AuditEntry::Add(std::string_view key, const std::string& text) {
  if (secrets_ == nullptr) return AddRedacted(key, text);
  const bool is_name = std::ranges::count(kAuditedNames, key) > 0;
  return AddRedacted(key, is_name ? secrets_->RedactName(text) : secrets_->Redact(text));
}

AuditEntry& AuditEntry::AddJsonAsText(std::string_view key, const std::string& json) {
  return AddRedacted(key, secrets_ == nullptr ? json : RedactJsonAsText(*secrets_, json));
}

Task<void> AuditEntry::AddLargeJsonAsText(EventLoop& loop, const char* key, std::string json) {
  if (secrets_ != nullptr && !secrets_->empty()) {
    if (json.size() <= kMostBytesParsedOnLoop) {
      json = RedactJsonAsText(*secrets_, json);
    } else {
      auto redact = [secrets = *secrets_, json] { return RedactJsonAsText(secrets, json); };
      json = co_await loop.ComputeOnThread<std::string>(std::move(redact), WorkKind::kParsing);
    }
  }
  AddRedacted(key, std::move(json));
}

// A text is redacted before it is cut, or the start of a secret could stay.
AuditEntry& AuditEntry::AddRedacted(std::string_view key, std::string text) {
  if (text.size() > kMostAuditedBytes) {
    const std::string note = "... [" + std::to_string(text.size()) + " bytes in all]";
    text.replace(kMostAuditedBytes, std::string::npos, note);
  }
  json_ = WithMember(std::move(json_), key, EncodeJsonString(text));
  return *this;
}

void AuditEntry::WriteTo(AuditLog& log) {
  log.AddFor(std::move(tenant_), std::move(sandbox_), std::move(json_));
}

}  // namespace splox

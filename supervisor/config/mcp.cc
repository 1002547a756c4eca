#include <algorithm>

#include "base/uuid.h"
#include "base/wording.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

std::string KnownSecret(const Setting& place, const std::string& key, const Config& config) {
  if (config.secrets.contains(key)) return key;
  place.Refuse("names the secret " + Quoted(key) + ". Add [secrets." + Abbreviate(key) + "].");
}

std::string ReadHeader(const std::string& name, const Setting& value) {
  const auto fits = [](unsigned char c) { return isalnum(c) || c == '-' || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, fits)) value.Refuse("is not a header's name.");
  if (std::ranges::any_of(value.Text(), [](unsigned char c) { return iscntrl(c); })) {
    value.Refuse("must be one line of text.");
  }
  return value.Text();
}

std::string ReadSecretHeader(const std::string& name, const Setting& value, const Config& config,
                             McpConfig& mcp) {
  std::string text = ReadHeader(name, value);
  size_t open = text.find('{');
  do {
    const size_t close = text.find('}', open);
    if (close == std::string::npos) value.Refuse("must name a secret, as in \"Bearer {KEY}\".");
    mcp.secrets.push_back(KnownSecret(value, text.substr(open + 1, close - open - 1), config));
    open = text.find('{', close);
  } while (open != std::string::npos);
  return text;
}

}  // namespace

void ReadMcp(const std::string& name, const Setting& table, Config& config) {
  const std::string id = ParseUuid(name).value_or("");
  if (id.empty()) table.Refuse("must be named by a uuid, such as one that uuidgen prints.");
  if (config.mcp.contains(id)) table.Refuse("is there twice.");
  McpConfig& mcp = config.mcp[id];
  const auto each = [](auto& into, auto read) {
    return [&into, read](const Setting& entries) {
      entries.ForEach([&](auto& key, auto& value) { into[key] = read(key, value); });
    };
  };
  table.Read({
      {"timeout", [&](auto& value) { mcp.timeout = value.Seconds(); }},
      {"url",
       [&](auto& value) {
         mcp.url = value.Text();
         if (mcp.url.starts_with("http://") || mcp.url.starts_with("https://")) return;
         value.Refuse("must start with http:// or https://.");
       }},
      {"headers", each(mcp.headers, ReadHeader)},
      {"secret_headers",
       each(mcp.secret_headers,
            [&](auto& key, auto& value) { return ReadSecretHeader(key, value, config, mcp); })},
      {"command", [&](auto& value) { mcp.command = value.Texts(); }},
      {"env", each(mcp.env, [](auto&, auto& value) { return value.Text(); })},
      {"mounts", each(mcp.mounts, [](auto&, auto& value) { return fs::absolute(value.Path()); })},
      {"secrets",
       [&](auto& value) {
         for (auto& key : value.Texts()) mcp.secrets.push_back(KnownSecret(value, key, config));
       }},
  });
  if (mcp.url.empty() == mcp.command.empty()) {
    table.Refuse("needs either url or command, and not both.");
  }
  if (mcp.url.empty() ? mcp.headers.size() + mcp.secret_headers.size() > 0
                      : mcp.env.size() + mcp.mounts.size() > 0 ||
                            table.node().as_table()->contains("secrets")) {
    table.Refuse(
        "mixes keys: url takes headers and secret_headers, and command takes env, "
        "secrets and mounts.");
  }
}

}  // namespace splox

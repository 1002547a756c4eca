#include <kj/encoding.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/split.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

// Takes the collector's base URL, as OTEL_EXPORTER_OTLP_ENDPOINT does, or the whole URL.
std::string ReadTraceEndpoint(const Setting& value) {
  constexpr std::string_view kPath = "/v1/traces";
  std::string url = value.Text();
  while (url.ends_with('/')) url.pop_back();
  const size_t host = url.find("//") + 2;
  try {
    const auto fits = [](char c) { return c > ' ' && c <= '~' && c != '?' && c != '#'; };
    if (!url.starts_with("http://") && !url.starts_with("https://")) Fail("it has no scheme");
    if (!std::ranges::all_of(url, fits)) Fail("it is not plain");
    network::Rule::Parse(url.substr(host, url.find('/', host) - host));
  } catch (...) {
    value.Refuse(
        "must be the URL of a collector's OTLP/HTTP port, like \"http://localhost:4318\", without "
        "credentials or a query.");
  }
  return url.ends_with(kPath) ? url : url.append(kPath);
}

}  // namespace

void ReadTraces(const Setting& table, TracesConfig& traces) {
  table.Read({
      {"endpoint", [&](auto& value) { traces.endpoint = ReadTraceEndpoint(value); }},
      {"headers_env", [&](auto& value) { traces.headers.env = value.Text(); }},
      {"headers_file", [&](auto& value) { traces.headers.file = value.Path(); }},
      {"service_name", [&](auto& value) { traces.service_name = value.Text(); }},
      {"include_content", [&](auto& value) { traces.include_content = value.Flag(); }},
  });
  if (traces.endpoint.empty())
    table.Refuse("needs endpoint, the URL of a collector, like \"http://localhost:4318\".");
  if (!traces.headers.env.empty() && !traces.headers.file.empty())
    table.Refuse("has both headers_env and headers_file. Keep one.");
}

std::map<std::string, std::string> ReadTraceHeaders(const TracesConfig& traces) {
  const SecretConfig& source = traces.headers;
  if (source.env.empty() && source.file.empty()) return {};
  if (!source.env.empty() && getenv(source.env.c_str()) == nullptr) {
    Fail("[traces] needs " + source.env +
         ", which is not set in the node's environment. Start the node with it, or set "
         "headers_file there.");
  }
  std::map<std::string, std::string> headers;
  for (const std::string& entry : SplitWords(ReadSecretValue("[traces]", source), ",\r\n")) {
    if (IsBlank(entry)) continue;
    const size_t equals = entry.find('=');
    const std::string name = Trimmed(entry.substr(0, equals));
    const auto decoded = kj::decodeUriComponent(kj::str(Trimmed(entry.substr(equals + 1)).c_str()));
    const std::string value(decoded.begin(), decoded.end());
    const auto fits_name = [](unsigned char c) { return isalnum(c) || c == '-' || c == '_'; };
    if (equals == std::string::npos || name.empty() || !std::ranges::all_of(name, fits_name) ||
        std::ranges::any_of(value, [](unsigned char c) { return iscntrl(c); })) {
      // The entry is not quoted, since it may be a credential.
      Fail("the headers of [traces] in " +
           (source.env.empty() ? source.file.string() : source.env) +
           " must be like NAME=VALUE, with commas or line breaks between them.");
    }
    headers[name] = value;
  }
  return headers;
}

}  // namespace splox

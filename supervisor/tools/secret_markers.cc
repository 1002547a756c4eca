#include "supervisor/tools/secret_markers.h"

#include <algorithm>

namespace splox {
namespace {

// The credentials of packages are marked with the names of their settings.
bool IsKeyOfMarker(const Grants& grants, const std::string& key) {
  return grants.secrets.Has(key) ||
         std::ranges::any_of(grants.config.packages, [&key](const auto& package) {
           const PackageValues& values = package.second.values;
           return values.secrets.contains(key) || values.providers.contains(key);
         });
}

std::string ExplainMarker(Sandbox& sandbox, const std::string& key) {
  const auto& secrets = sandbox.grants().config.secrets;
  const auto found = secrets.find(key);
  const bool is_variable =
      sandbox.spec().secrets.contains(key) && found != secrets.end() && found->second.hosts.empty();
  return "the call was not run, because its arguments hold " + Secrets::MarkerOf(key) +
         ". You are shown that marker in place of a secret's value. Files hold the real value, and "
         "would lose it if the marker were written. Leave the marker out: to change such a file, "
         "edit only the text before or after it." +
         (is_variable ? " Commands in the sandbox have the value as $" + key + "." : "");
}

}  // namespace

std::optional<std::string> FindMarkedKey(Run& run, std::string_view text) {
  constexpr size_t kLongestKey = 256;
  for (size_t at = 0; (at = text.find(Secrets::kMarkerStart, at)) != std::string::npos;) {
    at += Secrets::kMarkerStart.size();
    // In a regular expression, the closing bracket has a backslash before it.
    const std::string_view rest = text.substr(at, kLongestKey);
    const std::string key(rest.substr(0, rest.find_first_of("]\\")));
    if (IsKeyOfMarker(run.sandbox().grants(), key)) return key;
  }
  return std::nullopt;
}

std::optional<std::string> WhyMarkerIsRefused(Run& run, std::string_view arguments) {
  const std::optional<std::string> key = FindMarkedKey(run, arguments);
  if (!key) return std::nullopt;
  return ExplainMarker(run.sandbox(), *key);
}

}  // namespace splox

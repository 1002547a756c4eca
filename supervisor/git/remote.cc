#include "supervisor/git/remote.h"

#include "base/config_advice.h"
#include "base/wording.h"
#include "supervisor/config/git_address.h"
#include "supervisor/git/submitted_paths.h"

namespace splox::git {

std::optional<Remote> FindRemote(const Config& config, const std::string& origin,
                                 const std::string& wanted) {
  const auto named = config.remotes.find(wanted);
  const bool by_name = named != config.remotes.end() && !named->second.url.empty();
  if (!by_name && wanted.find_first_of("/:") == std::string::npos) return std::nullopt;
  const std::string address = by_name ? named->second.url : NormalAddress(wanted);

  Remote remote{.address = address};
  for (const auto& [name, settings] : config.remotes) {
    if (IsSame(address, settings.url) && (!by_name || name == wanted)) {
      remote = {settings.url, name, settings};
      break;
    }
    const std::string& prefix = settings.url_prefix;
    if (prefix.size() > remote.confined_to.size() && IsBelow(address, prefix)) {
      remote = {address, name, settings, false, prefix};
    }
  }
  if (remote.settings.only_submitted && !WasSubmitted(address)) return std::nullopt;
  const bool is_origin = IsSame(address, origin);
  if (!is_origin && remote.name.empty()) return std::nullopt;
  if (is_origin) {
    remote.address = origin;
    remote.confined_to.clear();
  }
  remote.may_push = remote.settings.push.value_or(is_origin);
  return remote;
}

std::string DescribeReach(const Config& config, const std::string& origin) {
  std::vector<std::string> places;
  if (!origin.empty()) places.push_back(origin);
  for (const auto& [name, settings] : config.remotes) {
    if (settings.only_submitted) continue;
    places.push_back(settings.url.empty() ? "what is below " + settings.url_prefix
                                          : settings.url + " (" + Quoted(name) + ")");
  }
  return "This sandbox can reach " + (places.empty() ? "no remote" : Join(places)) +
         ". The operator can allow more with [remotes.NAME] in the node's config." + kReloadAdvice;
}

}  // namespace splox::git

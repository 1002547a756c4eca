#include "gateway/e2b/listings.h"

#include <algorithm>

#include "base/clock.h"

namespace splox::gateway::e2b {
namespace {

constexpr size_t kLongestPage = 100;

// Returns a key that sorts sandboxes by their start times.
std::string PlaceOf(const TrackedSandbox& box) {
  return IsoTime(box.note.at("started_at")) + box.id;
}

template <typename Wanted, typename Describe>
Json Page(const Control& call, Wanted wanted, Describe describe) {
  Exchange& exchange = call.exchange;
  const bool ascends = exchange.Query("order") == "asc";
  const std::string after = exchange.Query("nextToken");
  std::vector<std::pair<std::string, const TrackedSandbox*>> found;
  for (const auto& [id, box] : call.sandboxes.all()) {
    if (box->key.tenant != call.key.tenant) continue;
    std::string place = PlaceOf(*box);
    const bool is_ahead = after.empty() || (ascends ? place > after : place < after);
    if (is_ahead && wanted(*box)) found.emplace_back(std::move(place), box.get());
  }
  std::ranges::sort(found);
  if (!ascends) std::ranges::reverse(found);
  const size_t asked = strtoull(exchange.Query("limit").c_str(), nullptr, 10);
  if (const size_t most = asked == 0 ? kLongestPage : asked; found.size() > most) {
    found.resize(most);
    exchange.AddHeader("X-Next-Token", found.back().first);
  }
  Json page = Json::array();
  for (const auto& [place, box] : found) page.push_back(describe(*box));
  return page;
}

const char* StateOf(const TrackedSandbox& box) { return box.is_paused() ? "paused" : "running"; }

Json DescribeBriefly(const TrackedSandbox& box, const std::string& domain) {
  return {{"sandboxID", box.id},
          {"templateID", box.note.at("template")},
          {"alias", box.note.at("template")},
          {"clientID", "splox"},
          {"envdVersion", kEnvdVersion},
          {"domain", domain.empty() ? "no-ports-url.invalid" : domain}};
}

}  // namespace

Json DescribeAccess(const TrackedSandbox& box, const std::string& domain) {
  Json all = DescribeBriefly(box, domain);
  all.update({{"envdAccessToken", box.note.at("token")},
              {"trafficAccessToken", box.note.at("traffic_token")}});
  return all;
}

Json DescribeSandbox(const TrackedSandbox& box, const std::string& domain) {
  const Json& note = box.note;
  Json all = DescribeBriefly(box, domain);
  all.update({{"state", StateOf(box)},
              {"metadata", note.at("metadata")},
              {"startedAt", IsoTime(note.at("started_at"))},
              {"endAt", IsoTime(note.at("end_at"))},
              {"cpuCount", note.at("cpus")},
              {"memoryMB", note.at("memory").get<uint64_t>() >> 20},
              {"diskSizeMB", note.at("disk").get<uint64_t>() >> 20},
              {"allowInternetAccess", Member(note.at("network"), "internet")},
              {"network", note.at("network")},
              {"lifecycle", note.at("lifecycle")},
              {"volumeMounts", Json::array()}});
  return all;
}

Json DescribeSnapshot(const TrackedSandbox& box) {
  const std::string& name = TextMember(box.note, "name");
  return {{"snapshotID", box.id}, {"names", name.empty() ? Json::array() : Json::array({name})}};
}

Json ListSandboxes(const Control& call) {
  const Exchange& exchange = call.exchange;
  const std::string states = exchange.path() == "/sandboxes" ? "running" : exchange.Query("state");
  const std::string image = exchange.Query("template");
  const auto metadata = ReadQuery(exchange.Query("metadata"));
  const auto wanted = [&](const TrackedSandbox& box) {
    const auto has = [&](const auto& pair) {
      return Member(box.note.at("metadata"), FromPercent(pair.first)) == FromPercent(pair.second);
    };
    return !box.is_snapshot() && std::ranges::all_of(metadata, has) &&
           (states.empty() || states.find(StateOf(box)) != std::string::npos) &&
           (image.empty() || box.note.at("template") == image) &&
           PlaceOf(box) > exchange.Query("startedAfter");
  };
  return Page(call, wanted,
              [&](const TrackedSandbox& box) { return DescribeSandbox(box, call.domain); });
}

Json ListSnapshots(const Control& call) {
  const std::string source = call.exchange.Query("sandboxID"), name = call.exchange.Query("name");
  const auto wanted = [&](const TrackedSandbox& box) {
    return box.is_snapshot() && (source.empty() || box.note.at("snapshot_of") == source) &&
           (name.empty() || Member(box.note, "name") == name || box.id == name);
  };
  return Page(call, wanted, DescribeSnapshot);
}

}  // namespace splox::gateway::e2b

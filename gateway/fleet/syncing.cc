#include "gateway/fleet/syncing.h"

#include <set>

namespace splox::gateway::fleet {

asio::awaitable<bool> SyncsAlways(Streams& streams) {
  Inbox inbox(streams.bus(), Inbox::For::kReply);
  streams.bus().Publish("$SYS.REQ.SERVER.PING.JSZ", "", inbox.subject());
  const rpc::Deadline deadline = In(streams.patience());
  std::set<std::string> servers;
  for (size_t expected = 1; servers.size() < expected;) {
    const std::optional<Message> answer = co_await inbox.Next(deadline);
    if (!answer || !answer->status.empty()) co_return false;
    const Json report = exact::ParseJsonOrNull(answer->data);
    const Json& jetstream = Member(report, "data");
    if (Member(jetstream, "disabled") == true) continue;  // That server stores nothing.
    if (Member(Member(jetstream, "config"), "sync_always") != true) co_return false;
    servers.insert(TextMember(jetstream, "server_id"));
    const Json& size = Member(Member(jetstream, "meta_cluster"), "cluster_size");
    if (size.is_number_unsigned()) expected = std::max(expected, size.get<size_t>());
  }
  co_return true;
}

}  // namespace splox::gateway::fleet

#include "jail/setup/network.h"

#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <netlink/netlink.h>
#include <sched.h>
#include <unistd.h>

#include <memory>

#include "base/errors.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr int kLoopbackIndex = 1;

void BringUpLoopback() {
  const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(),
                                                                   nl_socket_free);
  ifinfomsg link{.ifi_index = kLoopbackIndex, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
  int result = socket ? nl_connect(socket.get(), NETLINK_ROUTE) : -NLE_NOMEM;
  if (result >= 0) result = nl_send_simple(socket.get(), RTM_SETLINK, 0, &link, sizeof link);
  if (result >= 0) result = nl_wait_for_ack(socket.get());
  if (result < 0) Fail(std::string("cannot bring up lo: ") + nl_geterror(result));
}

}  // namespace

void EnterNewNetwork() {
  Check(unshare(CLONE_NEWNET), "create the network namespace (see user.max_net_namespaces)");
  BringUpLoopback();
  Check(sethostname(kHostName, sizeof kHostName - 1), "set the host name");
  Check(setdomainname("", 0), "clear the domain name");
}

}  // namespace splox::jail

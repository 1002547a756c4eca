#include "jail/host/veth.h"

#include <linux/if.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/link/veth.h>
#include <netlink/route/route.h>
#include <sched.h>

#include <memory>

#include "base/descriptors.h"
#include "base/thread_pool.h"
#include "jail/host/link_seal.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr char kInnerLink[] = "eth0";

template <typename T>
std::unique_ptr<T, void (*)(T*)> Held(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

void CheckNetlink(int result, const std::string& action) {
  if (result < 0) Fail("cannot " + action + ": " + nl_geterror(result));
}

auto ParseNetlinkAddress(const std::string& text) {
  nl_addr* address = nullptr;
  CheckNetlink(nl_addr_parse(text.c_str(), AF_INET, &address), "read the address " + text);
  return Held(address, nl_addr_put);
}

// The links of the network namespace that the thread is in when it constructs this.
class Links {
 public:
  Links() { CheckNetlink(nl_connect(socket_.get(), NETLINK_ROUTE), "open a netlink socket"); }

  nl_sock* socket() { return socket_.get(); }

  // Null if there is none.
  std::unique_ptr<rtnl_link, void (*)(rtnl_link*)> Find(const std::string& name) {
    rtnl_link* link = nullptr;
    rtnl_link_get_kernel(socket(), 0, name.c_str(), &link);
    return {link, rtnl_link_put};
  }

  // Makes the inner end directly in the sandbox's namespace, since moving it there would wait for
  // an RCU grace period.
  void AddVeth(const std::string& name, int network) {
    const auto link = Held(rtnl_link_veth_alloc(), rtnl_link_put);
    const auto peer = Held(rtnl_link_veth_get_peer(link.get()), rtnl_link_put);
    rtnl_link_set_name(link.get(), name.c_str());
    rtnl_link_set_name(peer.get(), kInnerLink);
    rtnl_link_set_ns_fd(peer.get(), network);
    CheckNetlink(rtnl_link_add(socket(), link.get(), NLM_F_CREATE | NLM_F_EXCL),
                 "make a veth link (the kernel needs the module veth)");
  }

  void Seal(const std::string& name, const std::string& inner_address, int32_t mark) {
    const auto link = Find(name);
    if (!link) Fail("the link " + name + " has gone");
    SealLink(socket(), rtnl_link_get_ifindex(link.get()), inner_address, mark);
  }

  // Returns its index.
  int BringUp(const std::string& name, const std::string& own, const std::string& peer) {
    const auto link = Find(name);
    if (!link) Fail("the link " + name + " has gone");
    const auto change = Held(rtnl_link_alloc(), rtnl_link_put);
    rtnl_link_set_flags(change.get(), IFF_UP);
    CheckNetlink(rtnl_link_change(socket(), link.get(), change.get(), 0), "bring up " + name);

    const auto address = Held(rtnl_addr_alloc(), rtnl_addr_put);
    rtnl_addr_set_ifindex(address.get(), rtnl_link_get_ifindex(link.get()));
    rtnl_addr_set_local(address.get(), ParseNetlinkAddress(own).get());
    rtnl_addr_set_peer(address.get(), ParseNetlinkAddress(peer).get());
    CheckNetlink(rtnl_addr_add(socket(), address.get(), NLM_F_REPLACE),
                 "give an address to " + name);
    return rtnl_link_get_ifindex(link.get());
  }

  void SetDefaultRoute(int index, const std::string& gateway) {
    const auto route = Held(rtnl_route_alloc(), rtnl_route_put);
    rtnl_route_set_dst(route.get(), ParseNetlinkAddress("0.0.0.0/0").get());
    rtnl_nexthop* hop = Held(rtnl_route_nh_alloc(), rtnl_route_nh_free).release();
    rtnl_route_add_nexthop(route.get(), hop);
    rtnl_route_nh_set_ifindex(hop, index);
    rtnl_route_nh_set_gateway(hop, ParseNetlinkAddress(gateway).get());
    CheckNetlink(rtnl_route_add(socket(), route.get(), NLM_F_REPLACE), "set the sandbox's route");
  }

 private:
  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_ = Held(nl_socket_alloc(), nl_socket_free);
};

// Leaves the calling thread in `network`.
void EnterAndConnect(const Veth& veth, int network) {
  Links outer;
  Check(setns(network, CLONE_NEWNET), "enter the sandbox's network");
  // This lets ping work without a raw socket. The kernel takes only ids below 2^31.
  TryWriteControl("/proc/sys/net/ipv4/ping_group_range",
                  std::to_string(veth.first_host_id) + " " +
                      std::to_string(veth.first_host_id + kIdsPerSandbox - 1));
  Links inner;
  if (!inner.Find(kInnerLink)) {
    // A link of that name may be left from an earlier sandbox, whose namespace the kernel has not
    // cleared away yet.
    if (const auto stale = outer.Find(veth.name)) rtnl_link_delete(outer.socket(), stale.get());
    outer.AddVeth(veth.name, network);
  }
  outer.Seal(veth.name, veth.inner_address, veth.mark);
  outer.BringUp(veth.name, veth.host_address, veth.inner_address);
  const int index = inner.BringUp(kInnerLink, veth.inner_address, veth.host_address);
  inner.SetDefaultRoute(index, veth.host_address);
}

}  // namespace

void ConnectVeth(const Veth& veth, int network) {
  OnThrowawayThread([&] { EnterAndConnect(veth, network); });
}

std::vector<std::string> LinksNamed(const std::string& prefix) {
  nl_cache* all = nullptr;
  CheckNetlink(rtnl_link_alloc_cache(Links().socket(), AF_UNSPEC, &all), "list the links");
  const auto held = Held(all, nl_cache_free);
  std::vector<std::string> names;
  for (nl_object* at = nl_cache_get_first(all); at != nullptr; at = nl_cache_get_next(at)) {
    const std::string name = rtnl_link_get_name(reinterpret_cast<rtnl_link*>(at));
    if (name.starts_with(prefix)) names.push_back(name);
  }
  return names;
}

void DeleteLink(const std::string& name) {
  Links links;
  const auto link = links.Find(name);
  const int result = link ? rtnl_link_delete(links.socket(), link.get()) : 0;
  if (result != -NLE_NODEV) CheckNetlink(result, "delete the link " + name);
}

}  // namespace splox::jail

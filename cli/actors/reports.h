// Formats actors and their messages, for a person or as JSON.
#pragma once

#include <string>
#include <vector>

#include "rpc/node.capnp.h"

namespace splox::cli {

std::string ReportActors(const std::vector<rpc::ActorInfo::Reader>& actors, bool json);
std::string ReportActor(rpc::ActorInfo::Reader info, capnp::List<rpc::Letter>::Reader messages,
                        bool json);
std::string ReportDelivery(rpc::Letter::Reader message, bool repeated, bool json);

}  // namespace splox::cli

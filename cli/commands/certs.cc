#include "cli/commands/commands.h"
#include "cli/hand_over.h"

namespace splox::cli {

constexpr Option kCertsOptions[] = {
    {"DIR", "", "Where the files are kept; made if it is missing", Option::kRequired},
    {"--host", "HOST", "A name or IP address by which clients reach the node; may be repeated",
     Option::kRepeated},
    {"--admin", "NAME", "Make an identity for an admin; may be repeated", Option::kRepeated},
    {"--tenant", "NAME", "Make an identity for a tenant; may be repeated", Option::kRepeated},
    {"--days", "N", "How long they are valid (default: 730)"},
};

constexpr Command kCerts{
    .name = "certs",
    .usage = "DIR [OPTIONS]",
    .summary = "Make the authority and the certificates for remote clients",
    .details =
        "It prints the config that goes with them. Run it again to add or renew an identity: the\n"
        "authority in DIR is kept. The first time, the defaults are this machine and one admin.",
    .example =
        "splox-node certs ./certs --host node1.example.org --admin ops\n"
        "splox-node certs ./certs --tenant acme",
    .groups = {{"Options", kCertsOptions}},
    .run = HandOver,
    .local_only = true,
};

}  // namespace splox::cli

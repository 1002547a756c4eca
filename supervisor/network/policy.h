// Knows the *guarded* addresses, such as private ones, which a sandbox reaches only if a rule
// names them.
#pragma once

#include <optional>
#include <span>

#include "supervisor/config/network_rules.h"

namespace splox::network {

struct Guarded {
  Range range;
  const char* what;  // Such as "a private address".
};

// Loopback, private, link-local and the like.
std::span<const Guarded> SpecialRanges();

std::vector<Range> OwnAddresses();

class Policy {
 public:
  // `sandboxes` holds the addresses of routed sandboxes.
  Policy(const std::vector<Range>& own, const Range& sandboxes);

  // Returns the narrowest guarded range that holds all of `range`.
  std::optional<Guarded> GuardOf(const Range& range) const;

  // A rule names a guarded address only if it lies wholly within the same guarded range. So neither
  // * nor 0.0.0.0/0 names any, and only the address itself names one of the node's.
  bool Permits(const Rules& rules, const Range& range, uint16_t port) const;

  // Whether `rule` allows nothing that `granted` does not.
  bool Grants(const Rules& granted, const Rule& rule) const;

 private:
  std::vector<Guarded> guarded_;
};

}  // namespace splox::network

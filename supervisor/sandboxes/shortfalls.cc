#include "supervisor/sandboxes/shortfalls.h"

namespace splox {

std::vector<jail::Shortfall> Shortfalls(const Site& site) { return site.jailer.shortfalls(); }

void RefuseUnenforceable(const Site&, const Spec&) {}

}  // namespace splox

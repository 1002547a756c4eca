// The sentences that end every message which asks for a change to the node's config. They suit the
// operator, and also a tenant or an agent who must pass the message on to the operator.
#pragma once

namespace splox {

inline constexpr char kReloadAdvice[] = " `splox-node reload` applies the change.";

// For the keys that supervisor/config/reload.cc names.
inline constexpr char kRestartAdvice[] = " A restart of the node applies the change.";

}  // namespace splox

// Decides, from the table in fields.h, which specs a sandbox that was built in advance can serve.
#pragma once

#include "supervisor/sandboxes/spec/fields.h"

namespace splox {

enum class PrebuiltKind : uint8_t {
  kPooled,  // A bare ephemeral sandbox of the warm pool.
  kSpare,   // A whole sandbox with a mounted harness and a running tool host.
};

// Whether any sandbox of that kind can serve the spec.
bool CanBePrebuilt(const Spec& spec, PrebuiltKind kind, SpecFields fields = AllSpecFields());

// Whether a sandbox of that kind that was built for one spec can serve the other.
bool BuildsTheSame(const Spec& a, const Spec& b, PrebuiltKind kind,
                   SpecFields fields = AllSpecFields());

// Returns the spec without the fields that take effect after a sandbox is handed out.
Spec AsBuilt(Spec spec, PrebuiltKind kind);

}  // namespace splox

#include "supervisor/sandboxes/spec/prebuilt.h"

#include <algorithm>

namespace splox {
namespace {

Prebuilt PrebuiltRule(const SpecField& field, PrebuiltKind kind) {
  return kind == PrebuiltKind::kPooled ? field.pool : field.spare;
}

}  // namespace

bool CanBePrebuilt(const Spec& spec, PrebuiltKind kind, SpecFields fields) {
  // A spare exists to have its harness loaded. With a route, the host could reach it while it
  // waits.
  if (kind == PrebuiltKind::kSpare && (!spec.harness || spec.network.is_routed())) return false;
  return std::ranges::none_of(fields, [&](const SpecField& field) {
    return PrebuiltRule(field, kind) == Prebuilt::kNever && field.member.is_set(spec);
  });
}

bool BuildsTheSame(const Spec& a, const Spec& b, PrebuiltKind kind, SpecFields fields) {
  return std::ranges::all_of(fields, [&](const SpecField& field) {
    return PrebuiltRule(field, kind) == Prebuilt::kAnyValue || field.member.is_same(a, b);
  });
}

Spec AsBuilt(Spec spec, PrebuiltKind kind) {
  for (const SpecField& field : AllSpecFields()) {
    if (PrebuiltRule(field, kind) == Prebuilt::kAnyValue) field.member.clear(spec);
  }
  return spec;
}

}  // namespace splox

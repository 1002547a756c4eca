// Binds a member of Spec to the fields of rpc::SandboxSpec that hold it, so that code which goes
// through the table in fields.h can read, write, compare and clear a member of any type.
#pragma once

#include <capnp/dynamic.h>

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "rpc/wire.h"
#include "supervisor/sandboxes/spec/spec.h"

namespace splox {

struct SpecMember {
  using Read = std::function<void(rpc::SandboxSpec::Reader, Spec&)>;
  using Write = std::function<void(const Spec&, rpc::SandboxSpec::Builder)>;

  // For a member that has its own functions. `kPath` is the member pointers that lead to it.
  template <auto... kPath>
  static SpecMember Of(std::vector<std::string> schema_fields, Read read, Write write);

  // For a number, a flag or a text, which is read and written by its name in the schema.
  template <auto... kPath>
  static SpecMember Scalar(const char* name);

  // The name of its first field in rpc::SandboxSpec itself.
  std::string name() const { return schema_fields[0].substr(0, schema_fields[0].find('.')); }

  std::vector<std::string> schema_fields;  // A nested one is named as in "mounts.target".
  Read read = [](rpc::SandboxSpec::Reader, Spec&) {};
  Write write = [](const Spec&, rpc::SandboxSpec::Builder) {};
  bool (*is_set)(const Spec&) = [](const Spec&) { return false; };
  bool (*is_same)(const Spec&, const Spec&) = [](const Spec&, const Spec&) { return true; };
  void (*clear)(Spec&) = [](Spec&) {};

  // Gives `base` the value of `top`. Maps and sets are merged, and the entries of `top` win.
  void (*merge)(Spec& base, const Spec& top) = [](Spec&, const Spec&) {};
};

template <auto... kPath>
auto& MemberAt(auto& spec) {
  return (spec.*....*kPath);
}

template <auto... kPath>
using MemberType = std::remove_reference_t<decltype(MemberAt<kPath...>(std::declval<Spec&>()))>;

template <auto... kPath>
SpecMember SpecMember::Of(std::vector<std::string> schema_fields, Read read, Write write) {
  using Value = MemberType<kPath...>;
  return {
      std::move(schema_fields),
      std::move(read),
      std::move(write),
      [](const Spec& spec) { return MemberAt<kPath...>(spec) != Value(); },
      [](const Spec& a, const Spec& b) { return MemberAt<kPath...>(a) == MemberAt<kPath...>(b); },
      [](Spec& spec) { MemberAt<kPath...>(spec) = Value(); },
      [](Spec& base, const Spec& top) {
        Value value = MemberAt<kPath...>(top);
        if constexpr (requires { typename Value::key_type; }) {
          value.merge(MemberAt<kPath...>(base));
        }
        MemberAt<kPath...>(base) = std::move(value);
      }};
}

template <auto... kPath>
SpecMember SpecMember::Scalar(const char* name) {
  using Value = MemberType<kPath...>;
  const auto field = capnp::Schema::from<rpc::SandboxSpec>().getFieldByName(name);
  const auto read = [field](capnp::DynamicStruct::Reader wire, Spec& spec) {
    if constexpr (std::is_arithmetic_v<Value>) {
      MemberAt<kPath...>(spec) = wire.get(field).as<Value>();
    } else {
      MemberAt<kPath...>(spec) = FromWire(wire.get(field).as<capnp::Text>());
    }
  };
  const auto write = [field](const Spec& spec, capnp::DynamicStruct::Builder wire) {
    if constexpr (std::is_arithmetic_v<Value>) {
      wire.set(field, MemberAt<kPath...>(spec));
    } else {
      wire.set(field, AsText(MemberAt<kPath...>(spec)));
    }
  };
  return Of<kPath...>({name}, read, write);
}

}  // namespace splox

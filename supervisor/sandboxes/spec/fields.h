// The table that describes each field of a sandbox's spec: how it is read and written, who may ask
// for it, whether a sandbox that was built in advance can take it, and whether an archive may carry
// it. A column that a row leaves out has its most restrictive value.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "supervisor/sandboxes/spec/member.h"

namespace splox {

class Setting;
struct Grants;

// Whether a sandbox that was built before the request can serve a spec that sets the field.
enum class Prebuilt : uint8_t {
  kNever,
  kIfSame,    // Only a sandbox that was built with the same value can.
  kAnyValue,  // The field takes effect after the sandbox is handed out.
};

// Whether an imported sandbox gets the value that its archive has.
enum class Archived : uint8_t { kIfTrusted, kAlways };

// The key that sets a field in a harness's sandbox.toml.
struct TomlKey {
  const char* name = nullptr;
  void (*read)(const Setting& value, Spec& spec) = nullptr;

  // Takes the place of `read` if the value is a table, and is called for each of its entries.
  void (*read_entry)(const std::string& key, const Setting& value, Spec& spec) = nullptr;
};

// One row of the table. `tenant`, `missed`, `audit` and `check` are called only for a spec that
// sets the field, which means that its value is not zero or empty.
struct SpecField {
  using Phrases = std::vector<std::string>;

  SpecMember member;

  // Fails if the tenant may not ask for that value. Without it, only an admin may set the field.
  void (*tenant)(const Grants& grants, const Spec& asked) = nullptr;

  Prebuilt pool = Prebuilt::kNever;
  Prebuilt spare = Prebuilt::kNever;

  Archived archive = Archived::kIfTrusted;

  // The options that would restore what an import has left out, unless the importing client has
  // `asked` for a replacement. Without it, the import's warning names the field.
  Phrases (*missed)(const Spec& archived, const Spec& asked) = nullptr;

  // Without it, sandbox.toml cannot set the field.
  TomlKey toml;

  // What the audit log says of a field that gives access to the host or the node.
  Phrases (*audit)(const Spec& spec) = nullptr;

  // Fails for a value that no sandbox can have. The node's defaults have been filled in by then.
  void (*check)(const Spec& spec) = nullptr;
};

using SpecFields = std::span<const SpecField>;

// The table. Functions that take it as a parameter do so in order that tests can pass another.
SpecFields AllSpecFields();

// The fields of rpc::SandboxSpec that no row covers. A nested one is named as in "mounts.target".
std::vector<std::string> FieldsWithoutRow(SpecFields fields);

}  // namespace splox

// Describes a command of the CLI as constant data, so that unused commands cost nothing at
// start-up.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace splox::cli {

struct Option {
  enum Arity : uint8_t {
    kOptional,
    kRequired,
    kRepeated,
    kRest,  // Every word from the first that is no option, untouched. There may be none.
  };

  std::string_view names;  // "-s,--sandbox", "--json", or "NAME" for a positional argument.
  std::string_view value;  // What the help calls its value. Empty for a flag and for a positional.
  std::string_view help;
  Arity arity = kOptional;

  // The option's key in Arguments, which is the last of its names.
  constexpr std::string_view key() const { return names.substr(names.rfind(',') + 1); }
};

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

struct Dialer;

// What the user gave, by Option::key. A getter throws UsageError for a value that it cannot read,
// and gives an empty or zero value for an option that is absent.
class Arguments {
 public:
  void Set(std::string_view key, std::vector<std::string> values);

  void Erase(const std::string& key) { values_.erase(key); }

  bool Has(std::string_view key) const { return values_.contains(key); }
  std::span<const std::string> All(std::string_view key) const;
  std::string Text(std::string_view key) const;
  double Seconds(std::string_view key) const;

  // These three refuse zero, which the node would take for "the default".
  uint64_t Size(std::string_view key) const;
  uint32_t Count(std::string_view key) const;
  double Number(std::string_view key) const;

  bool json() const { return Has("--json"); }

  const Dialer* dialer = nullptr;  // Null in a program that cannot reach a remote node.

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

struct Command {
  std::string_view name;   // "exec", or "sandbox create".
  std::string_view usage;  // What follows the name.
  std::string_view summary;
  std::string_view details;
  std::string_view example;
  OptionGroup groups[3];
  // Returns the exit status. Null for a heading, such as "sandbox", which only groups commands.
  int (*run)(const Arguments&) = nullptr;
  int failure_status = 1;   // The exit status if `run` throws.
  bool local_only = false;  // The command refuses --node, and ignores SPLOX_ADDRESS.
};

}  // namespace splox::cli

// Reads the values of a TOML file, with errors that name the file and the line.
#pragma once

#include <sys/types.h>
#include <toml++/toml.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "supervisor/config/network_rules.h"

namespace splox {

// One value of a TOML file, with its key and line. Each getter fails if the value has another type.
class Setting {
 public:
  using Keys = std::map<std::string, std::function<void(const Setting&)>>;

  Setting(const toml::node& node, std::string key, const std::filesystem::path& file)
      : node_(node), key_(std::move(key)), file_(file) {}

  [[noreturn]] void Refuse(const std::string& problem) const;

  void ForEach(const std::function<void(const std::string&, const Setting&)>& read) const;

  // Passes each entry of this table to its function in `keys`, and refuses an unknown key.
  void Read(const Keys& keys) const;

  // Does the same for this one value, as if it were the entry `name` of such a table.
  void ReadAs(const std::string& name, const Keys& keys) const;

  std::string Text() const;
  std::vector<std::string> Texts() const;
  std::string OneOf(const std::vector<std::string>& choices) const;
  std::vector<std::string> SomeOf(const std::vector<std::string>& choices) const;
  uint32_t Count(int64_t least, int64_t most) const;
  double Cpus() const;
  double Seconds() const;
  uint64_t Size() const;  // Must lie between kLeastBytes and kMostBytes.
  uint64_t AnySize() const;
  bool Flag() const;
  std::filesystem::path Path() const { return file_.parent_path() / Text(); }
  std::string GitAddress() const;
  gid_t Group() const;
  network::Rules Rules() const;

  const toml::node& node() const { return node_; }

 private:
  const toml::node& node_;
  std::string key_;
  const std::filesystem::path& file_;
};

}  // namespace splox

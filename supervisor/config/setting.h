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

// One value of the config file, which knows its place there. Each reader refuses another type.
class Setting {
 public:
  using Keys = std::map<std::string, std::function<void(const Setting&)>>;

  Setting(const toml::node& node, std::string key, const std::filesystem::path& file)
      : node_(node), key_(std::move(key)), file_(file) {}

  [[noreturn]] void Refuse(const std::string& problem) const;

  void ForEach(const std::function<void(const std::string&, const Setting&)>& read) const;
  void Read(const Keys& keys) const;
  void ReadAs(const std::string& name, const Keys& keys) const;  // One value of such a table.

  std::string Text() const;
  std::vector<std::string> Texts() const;
  std::string OneOf(const std::vector<std::string>& choices) const;
  std::vector<std::string> SomeOf(const std::vector<std::string>& choices) const;
  uint32_t Count(int64_t least, int64_t most) const;
  double Cpus() const;
  double Seconds() const;
  uint64_t Size() const;  // Within the bounds of a sandbox's limits.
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

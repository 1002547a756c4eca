// What hooks keep between runs: a harness's t.store, and each hook's last good answer.
#pragma once

#include <optional>
#include <string>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct KeptAnswer {
  std::string json;
  int64_t time = 0;
};

class HarnessStore {
 public:
  explicit HarnessStore(Database& database) : database_(database) {}

  // The id of a harness that is known only as the contents of that sandbox. Its store goes with it.
  static std::string IdWithin(const std::string& sandbox_id) { return "sandbox-" + sandbox_id; }

  // Values are JSON. Set fails with the limit that it would pass.
  std::optional<std::string> Get(const std::string& harness, const std::string& key);
  void Set(const std::string& harness, const std::string& key, const std::string& json);
  void Remove(const std::string& harness, const std::string& key);

  void KeepAnswer(const std::string& sandbox_id, const std::string& key, const KeptAnswer& answer);
  KeptAnswer LastAnswer(const std::string& sandbox_id, const std::string& key);

  void DropThoseWithoutSandbox();

 private:
  Database& database_;
};

}  // namespace splox

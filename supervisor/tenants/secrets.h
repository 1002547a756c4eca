// Reads the operator's secrets, and redacts their values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "supervisor/config/config.h"
#include "supervisor/tenants/json_place.h"

namespace splox {

// The values of [secrets.KEY], and their removal from whatever is logged, stored or sent to a
// model.
class Secrets {
 public:
  static constexpr std::string_view kMarkerStart = "[secret ";

  // What stands in place of the value: "[secret KEY]".
  static std::string MarkerOf(const std::string& key);

  // Reads those that can be read now, since adopted sandboxes may have them.
  explicit Secrets(std::map<std::string, SecretConfig> sources);

  // Reads it anew, and fails with the cause. Earlier values go on being redacted.
  std::string Read(const std::string& key);

  // Has a value from elsewhere redacted too.
  void Learn(const std::string& key, const std::string& value);

  bool empty() const { return known_.empty(); }
  bool Has(const std::string& key) const { return sources_.contains(key); }

  // With a marker for each value. Redacting the result again changes nothing.
  std::string Redact(std::string text) const { return Replace(std::move(text), true); }

  // The same for a key, a role, an id or another name. A value that is as plain as `user` or `1234`
  // stays: names have it by chance, and would lose their meaning.
  std::string RedactName(std::string name) const { return Replace(std::move(name), false); }

  // Redacts each string of a JSON text, however it is escaped, as text or as a name.
  std::string RedactJson(std::string json, JsonPlace place) const;

  // How much of the end of `text` may be the start of a value of `keys`. Name only those that its
  // writer has: of any other, the answer would confirm a guess letter by letter.
  size_t UnsafeEnd(std::string_view text, const std::set<std::string>& keys) const;

 private:
  struct Known {
    std::string value;
    std::string key;
    bool is_plain;
  };

  std::string Replace(std::string text, bool is_text) const;

  // Whether the value at that position is only a part of the node's own words.
  bool IsInOwnWords(std::string_view text, size_t at, std::string_view value) const;

  std::map<std::string, SecretConfig> sources_;
  std::vector<Known> known_;         // Longest first, as one may hold another.
  std::set<std::string> own_words_;  // The markers, and the home directory.
};

}  // namespace splox

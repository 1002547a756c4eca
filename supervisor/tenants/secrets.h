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

  // Returns the marker that replaces the secret's value: "[secret KEY]".
  static std::string MarkerOf(const std::string& key);

  // Reads every secret that is readable now, because sandboxes that were adopted from an earlier
  // supervisor may already have the values.
  explicit Secrets(std::map<std::string, SecretConfig> sources);

  // Replaces the sources, and reads the new ones. Every value that was read before stays redacted.
  void UseSources(std::map<std::string, SecretConfig> sources);

  // Reads the secret's current value, or fails with the cause. Its earlier values stay redacted.
  std::string Read(const std::string& key);

  // Adds a value to those that are redacted, such as one that does not come from [secrets].
  void Learn(const std::string& key, const std::string& value);

  bool empty() const { return known_.empty(); }

  // Whether `key` names a secret, or did so before a reload.
  bool Has(const std::string& key) const {
    return sources_.contains(key) || exempt_texts_.contains(MarkerOf(key));
  }

  // Replaces each secret's value with its marker. Redacting the result again changes nothing.
  std::string Redact(std::string text) const { return Replace(std::move(text), true); }

  // Redacts a key, a role, an id or another name. A value as plain as `user` or `1234` is left in
  // place, because a name can contain it by chance and would lose its meaning.
  std::string RedactName(std::string name) const { return Replace(std::move(name), false); }

  // Redacts each string of a JSON text, however it is escaped, as text or as a name. In
  // arguments and results, a number that holds a value becomes a string, unless the value is plain.
  std::string RedactJson(std::string json, JsonPlace place) const;

  // Returns how many bytes at the end of streamed `text` must be held back, because they could be
  // the start of a secret in `keys`. Pass only the secrets that the text's writer already has:
  // for any other, the delay would let the writer guess the value letter by letter.
  size_t UnsafeEnd(std::string_view text, const std::set<std::string>& keys) const;

  // Returns how much of streamed `text` can be redacted and shown now, for any secret. It holds
  // back the unfinished line, up to the length of the longest value, whatever that line says. So,
  // unlike with UnsafeEnd, a writer cannot guess a value letter by letter.
  size_t SafeEnd(std::string_view text) const;

  // The size of the longest value.
  size_t longest() const { return known_.empty() ? 0 : known_.front().value.size(); }

 private:
  struct Known {
    std::string value;
    std::string key;
    bool is_plain;
  };

  std::string Replace(std::string text, bool is_text) const;

  // Whether the occurrence of `value` at that position lies inside one of `exempt_texts_`.
  bool IsInExemptText(std::string_view text, size_t at, std::string_view value) const;

  std::map<std::string, SecretConfig> sources_;
  std::vector<Known> known_;            // Longest first, because one value may contain another.
  std::set<std::string> exempt_texts_;  // The markers, and the home directory.
};

}  // namespace splox

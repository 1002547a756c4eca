#include "supervisor/tenants/secrets.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/json_text.h"
#include "base/wording.h"
#include "jail/protocol/layout.h"

namespace splox {
namespace {

// A shorter value would occur in ordinary words, and the markers there would reveal it.
constexpr size_t kShortestValue = 4;
constexpr size_t kLongestValue = 64 << 10;

// Whether a name could contain the value by chance, because the value is short or is a word such as
// `tool_choice`.
bool IsPlainValue(std::string_view value) {
  constexpr size_t kLongestByChance = 7, kLongestWord = 20;
  const auto is_of_word = [](unsigned char c) {
    return islower(c) || c == '_' || c == '.' || c == '-';
  };
  return value.size() <= kLongestByChance ||
         (value.size() <= kLongestWord && std::ranges::all_of(value.substr(1), is_of_word));
}

// Decodes a JSON string, given with its quotes. A string with a bad escape is left undecoded.
std::string TextOfString(std::string_view token) {
  if (token.find('\\') != std::string_view::npos) {
    const Json parsed = Json::parse(token, nullptr, false);
    if (parsed.is_string()) return parsed;
  }
  return std::string(token.substr(1, token.size() - 2));
}

}  // namespace

std::string Secrets::MarkerOf(const std::string& key) {
  return std::string(kMarkerStart) + key + "]";
}

Secrets::Secrets(std::map<std::string, SecretConfig> sources) : exempt_texts_{jail::kHome} {
  UseSources(std::move(sources));
}

void Secrets::UseSources(std::map<std::string, SecretConfig> sources) {
  sources_ = std::move(sources);
  for (const auto& [key, secret] : sources_) {
    kj::runCatchingExceptions([this, &key = key] { Read(key); });
  }
}

std::string Secrets::Read(const std::string& key) {
  const auto found = sources_.find(key);
  const std::string table = "[secrets." + Abbreviate(key) + "]";
  if (found == sources_.end()) {
    Fail("this node has no secret " + Quoted(key) + "." + Suggestion(key, KeysOf(sources_)) +
         " Add " + table + " to the config, with env or file." + kReloadAdvice);
  }
  std::string value = ReadSecretValue(table, found->second);
  if (value.size() < kShortestValue || value.size() > kLongestValue ||
      value.find('\0') != std::string::npos || ValidText(value) != value) {
    Fail("the value of " + table + " must be text of 4 bytes to 64 KiB");
  }
  const auto is_control = [](unsigned char c) { return iscntrl(c); };
  if (!found->second.hosts.empty() && std::ranges::any_of(value, is_control)) {
    Fail(table + " has a line break or control character, so cannot be a header.");
  }
  Learn(key, value);
  return value;
}

void Secrets::Learn(const std::string& key, const std::string& value) {
  if (value.size() < kShortestValue) return;
  // A program that prints the value as JSON escapes it, so the escaped form is redacted too.
  const std::string quoted = EncodeJsonString(value);
  for (const std::string& form : {value, quoted.substr(1, quoted.size() - 2)}) {
    const auto is_same = [&](const Known& known) {
      return known.value == form && known.key == key;
    };
    if (std::ranges::none_of(known_, is_same)) known_.push_back({form, key, IsPlainValue(value)});
  }
  exempt_texts_.insert(MarkerOf(key));
  std::ranges::stable_sort(known_, std::greater(),
                           [](const Known& known) { return known.value.size(); });
}

bool Secrets::IsInExemptText(std::string_view text, size_t at, std::string_view value) const {
  for (const std::string& exempt : exempt_texts_) {
    for (size_t in = exempt.find(value); in != std::string::npos; in = exempt.find(value, in + 1)) {
      if (in <= at && text.substr(at - in).starts_with(exempt)) return true;
    }
  }
  return false;
}

std::string Secrets::Replace(std::string text, bool is_text) const {
  for (const auto& [value, key, is_plain] : known_) {
    if (is_plain && !is_text) continue;
    std::string redacted;
    size_t from = 0;
    for (size_t at = text.find(value); at != std::string::npos;) {
      if (!IsInExemptText(text, at, value)) {
        redacted.append(text, from, at - from).append(MarkerOf(key));
        from = at + value.size();
      }
      at = text.find(value, std::max(from, at + 1));
    }
    if (from > 0) text = std::move(redacted.append(text, from));
  }
  return text;
}

// This scans the text instead of parsing it, because parsing would reorder keys and round long
// integers. A call's arguments are redacted before they are checked, so the text may not be JSON.
std::string Secrets::RedactJson(std::string json, JsonPlace place) const {
  if (known_.empty()) return json;
  std::vector<JsonPlace> objects;  // The roles of the objects that enclose the position.
  std::string redacted;
  size_t from = 0;
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '{') objects.push_back(place);
    if (json[at] == '}' && !objects.empty()) {
      place = objects.back();
      objects.pop_back();
    }
    if (place == JsonPlace::kText && (json[at] == '-' || isdigit(static_cast<uint8_t>(json[at])))) {
      const std::string number =
          json.substr(at, json.find_first_not_of("0123456789+-.eE", at) - at);
      if (const std::string clean = RedactName(number); clean != number) {
        redacted.append(json, from, at - from).append(EncodeJsonString(clean));
        from = at + number.size();
      }
      at += number.size() - 1;
    }
    if (json[at] != '"') continue;
    const size_t open = at;
    while (++at < json.size() && json[at] != '"') at += json[at] == '\\';
    if (at >= json.size()) break;

    const std::string text = TextOfString(std::string_view(json).substr(open, at + 1 - open));
    const size_t next = json.find_first_not_of(" \t\r\n", at + 1);
    const bool is_key = !objects.empty() && next != std::string::npos && json[next] == ':';
    if (is_key) place = PlaceOfMember(objects.back(), text);
    if ((place == JsonPlace::kModelChoice || place == JsonPlace::kFileData) && !is_key) continue;
    const std::string clean = Replace(text, !is_key && HoldsText(place));
    if (clean == text) continue;
    redacted.append(json, from, open - from).append(EncodeJsonString(clean));
    from = at + 1;
  }
  if (from == 0) return json;
  return redacted.append(json, from);
}

size_t Secrets::SafeEnd(std::string_view text) const {
  constexpr std::string_view kLineEnds = "\r\n";
  const std::string_view lines = text.substr(0, text.find_last_of(kLineEnds) + 1);
  size_t end = lines.size();
  for (const Known& known : known_) {
    // The last lines may be the first lines of a value.
    const std::string_view value = known.value;
    for (size_t size = 0; (size = value.find_first_of(kLineEnds, size) + 1) > 0;) {
      if (lines.ends_with(value.substr(0, size))) end = std::min(end, lines.size() - size);
    }
  }
  end = std::max(end, text.size() - std::min(text.size(), longest()));
  // The end must not fall inside a value that has arrived whole.
  for (size_t earlier = SIZE_MAX; std::exchange(earlier, end) != end;) {
    for (const Known& known : known_) {
      const size_t reach = known.value.size() - 1, from = end - std::min(end, reach);
      const size_t at = text.substr(0, end + reach).find(known.value, from);
      end = std::min(end, at);
    }
  }
  return end;
}

size_t Secrets::UnsafeEnd(std::string_view text, const std::set<std::string>& keys) const {
  size_t longest = 0;
  for (const Known& known : known_) {
    if (!keys.contains(known.key)) continue;
    for (size_t size = std::min(text.size(), known.value.size() - 1); size > longest; --size) {
      if (known.value.starts_with(text.substr(text.size() - size))) longest = size;
    }
  }
  return longest;
}

}  // namespace splox

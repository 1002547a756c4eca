#include "supervisor/config/setting.h"

#include <grp.h>

#include <algorithm>

#include "base/errors.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/config/config.h"
#include "supervisor/config/git_address.h"

namespace splox {

void Setting::Refuse(const std::string& problem) const {
  Fail(file_.string() + ":" + std::to_string(node_.source().begin.line) + ": " + key_ + " " +
       problem);
}

void Setting::ForEach(const std::function<void(const std::string&, const Setting&)>& read) const {
  if (!node_.is_table()) Refuse("must be a table, such as [" + key_ + "].");
  for (const auto& [key, value] : *node_.as_table()) {
    const std::string name(key.str());
    read(name, Setting(value, key_.empty() ? name : key_ + "." + name, file_));
  }
}

void Setting::Read(const Keys& keys) const {
  ForEach([&keys](const std::string& name, const Setting& value) { value.ReadAs(name, keys); });
}

void Setting::ReadAs(const std::string& name, const Keys& keys) const {
  if (const auto known = keys.find(name); known != keys.end()) return known->second(*this);
  const std::vector<std::string> names = KeysOf(keys);
  Refuse("is not a known key. The nearest is " + Quoted(Nearest(name, names)) +
         "; here the keys are " + Join(names) + ".");
}

std::string Setting::Text() const {
  if (!node_.is_string() || node_.as_string()->get().empty()) Refuse("must be text in quotes.");
  return node_.as_string()->get();
}

std::vector<std::string> Setting::Texts() const {
  if (!node_.is_array()) Refuse("must be a list, such as [\"a\", \"b\"].");
  std::vector<std::string> texts;
  for (const toml::node& item : *node_.as_array())
    texts.push_back(Setting(item, key_, file_).Text());
  return texts;
}

std::string Setting::OneOf(const std::vector<std::string>& choices) const {
  if (std::ranges::count(choices, Text()) == 0) Refuse("must be one of " + Join(choices) + ".");
  return Text();
}

std::vector<std::string> Setting::SomeOf(const std::vector<std::string>& choices) const {
  for (const std::string& text : Texts()) {
    if (std::ranges::count(choices, text) > 0) continue;
    Refuse(
        "has " + Quoted(text) + ", which " +
        (choices.empty() ? "this file does not define." : "is not one of " + Join(choices) + "."));
  }
  return Texts();
}

uint32_t Setting::Count(int64_t least, int64_t most) const {
  const auto count = node_.value_exact<int64_t>();
  if (!count || *count < least || *count > most) {
    Refuse("must be a whole number from " + std::to_string(least) + " to " + std::to_string(most) +
           ".");
  }
  return *count;
}

double Setting::Cpus() const {
  const double cpus = node_.value_or(0.0);
  if (!(cpus >= kLeastCpus && cpus <= kMostCpus)) Refuse("must be a number from 0.01 to 4096.");
  return cpus;
}

double Setting::Seconds() const {
  const auto seconds = node_.is_string() ? ParseSeconds(Text()) : node_.value<double>();
  if (!(seconds > 0)) Refuse("must be a time above zero, such as 90 or \"5m\".");
  return *seconds;
}

uint64_t Setting::AnySize() const {
  const auto size = node_.is_string() ? ParseSize(Text()) : std::nullopt;
  if (!size) Refuse("must be a size in quotes, such as \"512M\" or \"2G\".");
  return *size;
}

uint64_t Setting::Size() const {
  if (AnySize() < kLeastBytes || AnySize() > kMostBytes) Refuse("must be from 16 MiB to 4 TiB.");
  return AnySize();
}

bool Setting::Flag() const {
  if (!node_.is_boolean()) Refuse("must be true or false.");
  return node_.as_boolean()->get();
}

std::string Setting::GitAddress() const {
  const std::string text = Text();
  const bool is_path = text.find(':') == std::string::npos;
  try {
    return git::NormalAddress(
        is_path ? std::filesystem::absolute(Path()).lexically_normal().native() : text);
  } catch (...) {
    Refuse("cannot be used: " + CurrentFailure());
  }
}

network::Rules Setting::Rules() const {
  network::Rules rules;
  for (const std::string& text : Texts()) {
    try {
      rules.push_back(network::Rule::Parse(text));
    } catch (...) {
      Refuse("cannot be used. " + CurrentFailure());
    }
  }
  return rules;
}

gid_t Setting::Group() const {
  const group* found = getgrnam(Text().c_str());
  if (found == nullptr) Refuse("names the group " + Quoted(Text()) + ", which does not exist.");
  return found->gr_gid;
}

}  // namespace splox

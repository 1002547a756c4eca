#include "loop/providers/tool_schema.h"

#include <algorithm>

#include "base/json_members.h"

namespace splox::loop {
namespace {

constexpr const char* kRefusedAtRoot[] = {"anyOf", "oneOf", "allOf", "$ref",
                                          "enum",  "const", "not"};

// References may form a cycle, or multiply the branches at each level.
constexpr size_t kMostBranches = 512;
constexpr size_t kDeepestBranch = 16;

bool Lists(const Json& list, const Json& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

// The arguments that a schema describes.
struct ArgumentSet {
  // Adds what `other` demands as well. A property that is described already keeps its description.
  void Intersect(const ArgumentSet& other) {
    for (const auto& [name, schema] : other.properties.items()) {
      Json merged = schema;
      if (const Json& known = Member(properties, name); known.is_object() && merged.is_object()) {
        merged.update(known);
      }
      properties[name] = std::move(merged);
    }
    for (const Json& name : other.required) {
      if (!Lists(required, name)) required.push_back(name);
    }
  }

  Json properties = Json::object();
  Json required = Json::array();
};

ArgumentSet Unite(const std::vector<ArgumentSet>& alternatives) {
  ArgumentSet united;
  for (const ArgumentSet& alternative : alternatives) {
    for (const auto& [name, schema] : alternative.properties.items()) {
      Json& forms = united.properties[name];
      if (!Lists(forms, schema)) forms.push_back(schema);
    }
  }
  for (Json& forms : united.properties) {
    forms = forms.size() == 1 ? Json(forms.front()) : Json{{"anyOf", forms}};
  }
  for (const Json& name : alternatives.front().required) {
    const auto needs = [&](const ArgumentSet& each) { return Lists(each.required, name); };
    if (std::ranges::all_of(alternatives, needs)) united.required.push_back(name);
  }
  return united;
}

class BranchMerger {
 public:
  explicit BranchMerger(const Json& root) : root_(root) {}

  ArgumentSet Merge(const Json& schema, size_t depth) {
    ArgumentSet merged;
    if (++branches_ > kMostBranches || depth > kDeepestBranch) return merged;
    if (const Json& own = Member(schema, "properties"); own.is_object()) merged.properties = own;
    if (const Json& own = Member(schema, "required"); own.is_array()) merged.required = own;
    if (const Json* target = Resolve(TextMember(schema, "$ref"))) {
      merged.Intersect(Merge(*target, depth + 1));
    }
    for (const Json& part : Member(schema, "allOf")) merged.Intersect(Merge(part, depth + 1));
    for (const char* key : {"anyOf", "oneOf"}) {
      std::vector<ArgumentSet> alternatives;
      for (const Json& branch : Member(schema, key)) {
        // Arguments are always an object, so a branch such as {"type": "null"} never applies.
        const std::string& type = TextMember(branch, "type");
        if (type.empty() || type == "object") alternatives.push_back(Merge(branch, depth + 1));
      }
      if (alternatives.empty()) continue;
      const ArgumentSet united = Unite(alternatives);
      Describe(alternatives, united);
      merged.Intersect(united);
    }
    return merged;
  }

  // Says in words what merging has lost. Empty if the alternatives all require the same.
  const std::string& note() const { return note_; }

 private:
  const Json* Resolve(const std::string& reference) const {
    if (!reference.starts_with("#/")) return nullptr;
    try {
      return &root_.at(Json::json_pointer(reference.substr(1)));
    } catch (const Json::exception&) {
      return nullptr;
    }
  }

  void Describe(const std::vector<ArgumentSet>& alternatives, const ArgumentSet& united) {
    std::string sets;
    bool differs = false;
    for (const ArgumentSet& alternative : alternatives) {
      differs |= alternative.required.size() != united.required.size();
      sets.append(sets.empty() ? "" : " or ").append(DumpJson(alternative.required));
    }
    if (differs) note_.append(" Give at least the arguments ").append(sets).append(".");
  }

  const Json& root_;
  size_t branches_ = 0;
  std::string note_;
};

// Makes references into the root's branches lead to a copy of those under $defs. True if there was
// such a reference.
bool RedirectReferences(Json& value) {
  bool found = false;
  const std::string& target = TextMember(value, "$ref");
  if (target.starts_with("#/anyOf/") || target.starts_with("#/oneOf/") ||
      target.starts_with("#/allOf/")) {
    value["$ref"] = "#/$defs/root_branches" + target.substr(1);
    found = true;
  }
  if (!value.is_structured()) return found;
  for (Json& inner : value) found |= RedirectReferences(inner);
  return found;
}

}  // namespace

Json AsObjectSchema(const std::string& schema) {
  const auto has = [&](const char* key) { return !MemberText(schema, key).empty(); };
  if (MemberWord(schema, "type") == "object" && std::ranges::none_of(kRefusedAtRoot, has)) {
    return Verbatim(schema);
  }
  Json root = ParseJsonOrNull(schema);
  if (!root.is_object()) root = Json::object();
  if (RedirectReferences(root)) {
    Json branches;
    for (const char* key : {"anyOf", "oneOf", "allOf"}) {
      if (root.contains(key)) branches[key] = root[key];
    }
    if (!root["$defs"].is_object()) root["$defs"] = Json::object();
    root["$defs"]["root_branches"] = std::move(branches);
  }
  BranchMerger merger(root);
  ArgumentSet merged = merger.Merge(root, 0);
  for (const char* key : kRefusedAtRoot) root.erase(key);
  root.erase("required");
  root.erase("discriminator");
  root["type"] = "object";
  root["properties"] = std::move(merged.properties);
  if (!merged.required.empty()) root["required"] = std::move(merged.required);
  if (!merger.note().empty()) {
    const std::string own = TextMember(root, "description");
    root["description"] = own + merger.note().substr(own.empty() ? 1 : 0);
  }
  return root;
}

}  // namespace splox::loop

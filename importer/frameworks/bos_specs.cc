#include "importer/frameworks/bos_specs.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/wording.h"
#include "importer/builder.h"
#include "importer/syntax/parsers.h"

namespace splox::importer {
namespace {

constexpr const char* kBuiltInAgents[] = {"BOS", "_default"};  // Its name, and its earlier one.
constexpr char kBuiltInNote[] =
    "The built-in agent BOS is code, so its own prompt and settings are not carried over.";

Value ReadMarkdownAgent(const fs::path& file, Plan& plan) {
  const std::string text = ReadText(file);
  Markdown markdown = SplitFrontMatter(text);
  Value settings;
  try {
    if (markdown.front_matter) settings = ValueFromYaml(*markdown.front_matter, file);
  } catch (const BadInput& error) {
    markdown.body = text;
    plan.left_out.insert(
        {{file, 1, "front matter"},
         std::string("It is invalid, so the whole file is the prompt, as in BOS. ") +
             error.what()});
  }
  if (!markdown.front_matter && text.starts_with("---")) {
    plan.left_out.insert({{file, 1, "front matter"},
                          "No line of --- ends it, so the whole file is the prompt, as in BOS."});
  }
  if (const Value prompt = settings["system_prompt"]) {
    prompt.Fail("the body of a Markdown agent is its prompt. Move this there.");
  }
  if (settings) plan.documents.push_back(settings);
  Builder body(file);
  body.Add(Kind::kTable, "", 1);
  if (!IsBlank(markdown.body)) {
    body.Key("system_prompt", 1);
    body.Add(Kind::kText, Trimmed(markdown.body), 1);
  }
  return Merge(settings, body.Finish());
}

void Define(BosSpec spec, std::vector<BosSpec>& specs, Plan& plan) {
  const auto earlier = std::ranges::find(specs, spec.name, &BosSpec::name);
  if (earlier == specs.end()) {
    if (specs.size() == kMostAgents) throw BadInput(spec.place, "there are more than 500 agents.");
    specs.push_back(std::move(spec));
    return;
  }
  const std::string reason = spec.place.file + " replaces this agent whole.";
  if (earlier->place.key.empty()) {
    plan.left_out.insert({earlier->place, reason});
    for (const Value& setting : earlier->settings.Members()) setting.LeaveOut(reason);
  } else {
    earlier->settings.LeaveOut(reason);
  }
  *earlier = std::move(spec);
}

std::vector<fs::path> AgentDirectories(const Value& listed, const fs::path& home, Plan& plan) {
  if (!listed) return {home / "agents"};
  std::vector<fs::path> directories;
  for (const Value& item : listed.Items()) {
    const fs::path directory = (home / item.Text()).lexically_normal();
    std::error_code error;
    if (!fs::is_directory(directory, error)) plan.Note(item, "There is no such directory.");
    directories.push_back(directory);
  }
  return directories;
}

std::vector<BosSpec> DefinedSpecs(const Value& config, const fs::path& home, Plan& plan) {
  std::vector<BosSpec> specs;
  for (const Value& spec : config["platform"]["agents"].Items()) {
    if (IsBlank(spec["name"].Text())) spec.Fail("this agent needs a name.");
    Define({Trimmed(spec["name"].Text()), spec.place(), spec}, specs, plan);
  }
  for (const Value& spec : config["agents"].Members()) {
    Define({spec.name(), spec.place(), spec}, specs, plan);
  }
  for (const fs::path& directory : AgentDirectories(config["platform"]["agent_dirs"], home, plan)) {
    for (const fs::path& file : Entries(directory)) {
      Value settings;
      if (file.filename().string().starts_with('.')) continue;
      if (file.extension() == ".toml") {
        settings = plan.documents.emplace_back(ValueFromToml(ReadText(file), file));
      } else if (file.extension() == ".md") {
        settings = ReadMarkdownAgent(file, plan);
      } else {
        plan.left_out.insert({{.file = file}, "Only .toml and .md files define agents."});
        continue;
      }
      Define({settings["name"].Text(file.stem()), {file, 1, ""}, settings}, specs, plan);
    }
  }
  return specs;
}

// The agent itself first, and its remotest ancestor last.
std::vector<Value> Ancestry(const BosSpec& spec, const std::vector<BosSpec>& specs, Plan& plan) {
  std::vector<Value> chain = {spec.settings};
  Words names = {spec.name};
  for (Value parent; !(parent = chain.back()["_parent"]).Text().empty();) {
    const std::string name = parent.Text();
    const auto found = std::ranges::find(specs, name, &BosSpec::name);
    const bool is_built_in = std::ranges::count(kBuiltInAgents, name) > 0;
    if (is_built_in) plan.Note(parent, kBuiltInNote);
    if (is_built_in && found == specs.end()) break;
    if (Has(names, name))
      parent.Fail("the parents form a cycle: " + Join(names, " -> ") + " -> " + name + ".");
    if (found == specs.end()) {
      Words known;
      for (const BosSpec& other : specs) known.push_back(other.name);
      parent.Fail("there is no agent " + Literal(name) + "." + Suggestion(name, known));
    }
    names.push_back(name);
    chain.push_back(found->settings);
  }
  return chain;
}

}  // namespace

std::vector<BosSpec> ReadBosSpecs(const Value& config, const fs::path& home, const Words& wanted,
                                  Plan& plan) {
  const Value defaults = Merge(config["platform"]["agent_defaults"], config["agent"]["defaults"]);
  defaults.Members();
  std::vector<BosSpec> specs = DefinedSpecs(config, home, plan);
  for (const char* name : kBuiltInAgents) {
    const bool defined = std::ranges::find(specs, name, &BosSpec::name) != specs.end();
    if (Has(wanted, name) && !defined) specs.push_back({name, config.place(), Value()});
    if (Has(wanted, name) || defined) plan.Note(kBuiltInNote);
  }
  if (specs.empty() && defaults) {
    specs.push_back({kBuiltInAgents[0], config.place(), Value()});
    plan.Note(kBuiltInNote);
  }

  std::vector<BosSpec> resolved = specs;
  for (BosSpec& spec : resolved) {
    const std::vector<Value> chain = Ancestry(spec, specs, plan);
    spec.settings = defaults;
    for (auto layer = chain.rbegin(); layer != chain.rend(); ++layer) {
      spec.settings = Merge(spec.settings, *layer);
    }
  }
  return resolved;
}

}  // namespace splox::importer

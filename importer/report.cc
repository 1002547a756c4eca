#include "importer/report.h"

#include "base/ascii.h"
#include "base/wording.h"
#include "cli/json_line.h"

namespace splox::importer {
namespace {

std::string Listed(const std::string& title, const std::set<Finding>& findings) {
  std::string text = findings.empty() ? "" : "\n" + title + ":\n";
  for (const auto& [place, what] : findings)
    text += "  " + cli::OneLine(place.Prefix() + what) + "\n";
  return text;
}

cli::Json FindingsAsJson(const std::set<Finding>& findings) {
  cli::Json list = cli::Json::array();
  for (const auto& [place, what] : findings) {
    list.push_back({{"file", cli::OrNull(place.file)},
                    {"line", place.line > 0 ? cli::Json(place.line) : cli::Json()},
                    {"key", cli::OrNull(place.key)},
                    {"message", what}});
  }
  return list;
}

}  // namespace

Report::Report(const Plan& plan, const Files& files, std::string source, std::string directory)
    : plan_(plan),
      source_(std::move(source)),
      directory_(std::move(directory)),
      files_({"README.md"}),
      left_out_(plan.left_out) {
  for (const Agent& agent : plan.agents) agents_.push_back(agent.name);
  for (const Actor& actor : plan.actors) actors_.push_back(actor.name);
  for (const auto& [path, file] : files) files_.push_back(path);
  for (const Value& document : plan.documents) {
    for (Finding& finding : document.Unused(plan.format)) left_out_.insert(std::move(finding));
  }
}

Words Report::Commands(const std::string& harness) const {
  const std::string word = cli::ShellWord(harness.starts_with('-') ? "./" + harness : harness);
  Words commands = plan_.commands;
  commands.push_back("splox-node harness check " + word);
  commands.push_back("splox-node chat --harness " + word);
  if (!actors_.empty()) commands.push_back("splox-node actor up " + word);
  return commands;
}

std::string Report::Findings() const {
  return cli::OneLine("Imported " + source_ + " (" + plan_.format + ").") + "\n" +
         cli::Table({{"Agents:", Join(agents_, ", ")},
                     {"Default:", plan_.entry},
                     {"Actors:", actors_.empty() ? "none" : Join(actors_, ", ")}}) +
         (left_out_.empty() ? "\nEvery key was carried over.\n" : "") +
         Listed("Not carried over", left_out_) + Listed("Notes", plan_.notes);
}

std::string Report::Text() const {
  return Findings() + "\nWrote " + cli::Counted(files_.size(), "file") + " to " +
         cli::OneLine(directory_) + ", with this report in README.md. Next:\n" +
         cli::Indent(cli::Escape(Join(Commands(directory_), "\n")), "  ");
}

std::string Report::JsonLine() const {
  return cli::JsonLine({{"format", Lowercase(plan_.format)},
                        {"source", source_},
                        {"directory", directory_},
                        {"default_agent", plan_.entry},
                        {"agents", agents_},
                        {"actors", actors_},
                        {"files", files_},
                        {"left_out", FindingsAsJson(left_out_)},
                        {"notes", FindingsAsJson(plan_.notes)},
                        {"next", Commands(directory_)}});
}

// The source's words stand in an indented block, where Markdown means nothing.
std::string Report::Readme() const {
  return "# Agents imported from " + plan_.format +
         "\n\n"
         "This is an ordinary harness, and does not read its source again. The agents are in\n"
         "`programs/splox/main.py`. `docs/guides/import-agents.md` in splox-node maps the\n"
         "source's words to these. In this directory:\n\n" +
         cli::Indent(Join(Commands("."), "\n"), "    ") + "\n## The import's report\n\n" +
         cli::Indent(Findings(), "    ");
}

}  // namespace splox::importer

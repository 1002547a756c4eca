#include "cli/evals/reports.h"

#include <kj/string.h>

namespace splox::cli {
namespace {

// Escape leaves none of the control characters that XML cannot hold.
std::string XmlText(std::string_view text) {
  std::string xml;
  for (const char c : Escape(text)) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\n';
    xml += is_markup ? "&#" + std::to_string(c) + ";" : std::string(1, c);
  }
  for (const char* noncharacter : {"\uFFFE", "\uFFFF"}) {
    for (size_t at; (at = xml.find(noncharacter)) != std::string::npos;)
      xml.replace(at, 3, "\uFFFD");
  }
  return xml;
}

std::string Attribute(const char* name, std::string_view value) {
  return std::string(" ") + name + "=\"" + XmlText(value) + '"';
}

std::string JunitCase(const Json& line) {
  const std::string name = line.at("name"), scenario = line.at("scenario");
  const std::string message = line.at("message");
  const std::string file = name.substr(0, name.size() - scenario.size() - 2);
  std::string xml = "  <testcase" + Attribute("classname", "evals/" + file) +
                    Attribute("name", scenario) + Attribute("time", line.at("seconds").dump()) +
                    ">";
  if (line.at("status") != "passed") {
    const char* tag = line.at("status") == "failed" ? "failure" : "error";
    xml += kj::str("<", tag, Attribute("message", message.substr(0, message.find('\n'))), ">",
                   XmlText(message), "</", tag, ">")
               .cStr();
  }
  xml += "<properties>";
  for (const char* key : {"verdict", "trials", "trials_passed", "pass_at_k", "pass_hat_k"}) {
    const Json& value = line.at(key);
    xml += "<property" + Attribute("name", key) +
           Attribute("value", value.is_string() ? value.get<std::string>() : value.dump()) + "/>";
  }
  return xml + "</properties></testcase>\n";
}

std::vector<std::string> TableRow(const Json& line) {
  const auto yes_or_no = [&](const char* key) { return line.at(key) == true ? "yes" : "no"; };
  const Json& runs = line.at(line.at("failed_runs").empty() ? "runs" : "failed_runs");
  return {line.at("name"),
          line.at("verdict") == "flaky" ? line.at("verdict") : line.at("status"),
          line.at("trials_passed").dump() + "/" + line.at("trials").dump(),
          yes_or_no("pass_at_k"),
          yes_or_no("pass_hat_k"),
          FormatDuration(line.value("seconds", 0.0) * 1000),
          line.at("tokens").dump(),
          runs.empty() ? "-" : runs.back()};
}

}  // namespace

std::string EvalJunit(const Json& report) {
  std::string cases;
  double seconds = 0;
  for (const Json& line : report.at("cases")) {
    seconds += line.value("seconds", 0.0);
    cases += JunitCase(line);
  }
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"evals\"" +
         Attribute("tests", std::to_string(report.at("cases").size())) +
         Attribute("failures", report.at("failed").dump()) +
         Attribute("errors", report.at("errors").dump()) +
         Attribute("time", std::to_string(seconds)) + ">\n" + cases + "</testsuite>\n";
}

std::string EvalTable(const Json& report) {
  std::vector<std::vector<std::string>> rows = {
      {"EVAL", "RESULT", "TRIALS", "PASS@K", "PASS^K", "TIME", "TOKENS", "RUN"}};
  std::string text;
  bool scripted = false;
  for (const Json& line : report.at("cases")) {
    rows.push_back(TableRow(line));
    scripted |= line.at("scripted") == true;
    if (line.at("status") == "passed") continue;
    text += "\n" + OneLine(rows.back()[0]) + "\n" + Indent(Escape(line.value("message", "")), "  ");
  }
  text += "\n";
  if (report.at("artifact").is_string()) {
    text += "Every trial is recorded in " + OneLine(report.value("artifact", "")) + "\n";
  }
  text += report.at("passed").dump() + " passed, " + report.at("failed").dump() + " failed, " +
          Counted(report.at("errors"), "error");
  if (report.at("flaky") != 0) text += ", of which " + report.at("flaky").dump() + " flaky";
  return Table(rows) + text + (scripted ? " (with scripted replies, not a model's)\n" : "\n");
}

}  // namespace splox::cli

#include "cli/doctor/finding.h"

#include <algorithm>

#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/terminal.h"

namespace splox::cli::doctor {
namespace {

constexpr const char* kLevels[] = {"ok", "warning", "problem"};
constexpr size_t kLevelWidth = 9, kCheckWidth = 17;

std::string Padded(std::string text, size_t width) {
  text.resize(std::max(text.size() + 1, width), ' ');
  return text;
}

std::string AsJson(const Findings& findings) {
  Json checks = Json::array();
  for (const auto& [check, level, detail, fix] : findings) {
    checks.push_back(
        {{"check", check}, {"status", kLevels[level]}, {"detail", detail}, {"fix", OrNull(fix)}});
  }
  return JsonLine({{"ok", !HasProblem(findings)}, {"checks", checks}});
}

}  // namespace

void Append(Findings& findings, const Findings& more) {
  findings.insert(findings.end(), more.begin(), more.end());
}

bool HasProblem(const Findings& findings) {
  return std::ranges::count(findings, Finding::kProblem, &Finding::level) > 0;
}

Finding ProblemFromFailure(std::string check, std::string default_fix) {
  std::string message = DescribeCurrentException();
  message.erase(message.find_last_not_of('\n') + 1);
  const size_t end = message.find(". ");
  return {std::move(check), Finding::kProblem, message.substr(0, end),
          end == std::string::npos ? std::move(default_fix) : message.substr(end + 2)};
}

std::string ReportFindings(const Findings& findings, bool json) {
  if (json) return AsJson(findings);
  const std::string margin(kLevelWidth + kCheckWidth, ' ');
  std::string text;
  for (const auto& [check, level, detail, fix] : findings) {
    text += Padded(kLevels[level], kLevelWidth) + Padded(OneLine(check), kCheckWidth) +
            OneLine(detail) + "\n";
    if (!fix.empty()) text += Indent(Escape("Fix: " + fix), margin);
  }
  const auto count = [&](Finding::Level level) {
    return Counted(std::ranges::count(findings, level, &Finding::level), kLevels[level]);
  };
  return text + "\n" + count(Finding::kProblem) + ", " + count(Finding::kWarning) + ".\n";
}

Finding ProgramFinding(const NeededProgram& program, bool found) {
  if (found) return {program.name, Finding::kOk, "installed"};
  return {program.name, program.if_missing,
          std::string("missing, and needed for ") + program.needed_by,
          std::string("Install the package ") + program.package +
              " on the node's host, and restart the node."};
}

}  // namespace splox::cli::doctor

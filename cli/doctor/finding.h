// The results of the checks that `doctor` makes, and their report.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace splox::cli::doctor {

struct Finding {
  enum Level : uint8_t {
    kOk,
    kWarning,  // The node works, but lacks a feature.
    kProblem,
  };

  std::string check;
  Level level;
  std::string detail;
  std::string fix;
};

using Findings = std::vector<Finding>;

void Append(Findings& findings, const Findings& more);
bool HasProblem(const Findings& findings);

// Makes a finding of the exception that is being handled. In a refusal from the node, the text
// after the first sentence is the fix.
Finding ProblemFromFailure(std::string check, std::string default_fix);

std::string ReportFindings(const Findings& findings, bool json);

// A program that agents need in the host's /usr, and what to report if it is missing.
struct NeededProgram {
  const char* name;
  const char* package;
  Finding::Level if_missing;
  const char* needed_by;
};

inline constexpr NeededProgram kAgentPrograms[] = {
    {"python3", "python3", Finding::kProblem, "harnesses and compute_python"},
    {"git", "git", Finding::kWarning, "the repo tools and --harness-git"},
    {"rg", "ripgrep", Finding::kWarning, "compute_grep and compute_glob"},
};

Finding ProgramFinding(const NeededProgram& program, bool found);

}  // namespace splox::cli::doctor

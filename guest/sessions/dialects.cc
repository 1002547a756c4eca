#include "guest/sessions/dialects.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace splox::jail {
namespace {

bool HasBash() { return access("/bin/bash", X_OK) == 0; }

// Only an interactive shell survives a syntax error, and abandons a whole command line on SIGINT.
std::vector<std::string> ShellArgv() {
  if (HasBash()) return {"/bin/bash", "--norc", "--noediting", "+m", "+H", "-i"};
  return {"/bin/sh", "+m", "-i"};
}

std::string ShellGreeting() {
  return std::string(HasBash() ? "set +o history; " : "") + "unset HISTFILE; trap 'kill -INT $$' " +
         std::to_string(kInterrupt) + "\n";
}

// bash 5.2 damages its heap when a sourced file ends inside `$(`, `<(` or `>(`, and crashes on a
// later line. So another bash reads such code first, and reports the error if there is one.
std::string SourceCommand(const std::string& input, std::string_view code) {
  if (!HasBash()) return "\\command . " + input;
  std::string source = "\\. " + input;
  const auto appears = [code](const char* opening) { return code.find(opening) != code.npos; };
  if (!std::ranges::any_of(std::array{"$(", "<(", ">("}, appears)) return source;
  const std::string parse = "/bin/bash -O extglob -n " + input;
  return "case $(LC_ALL=C " + parse + " 2>&1) in *'unexpected EOF'*) " + parse + ";; *) " + source +
         ";; esac";
}

// The shell undoes the redirections afterwards, whatever the command did to those descriptors. The
// report is written by a separate line, since an interrupt discards the rest of the line being run.
std::string ShellInstruction(const std::string& directory, const std::string& token,
                             std::string_view code) {
  const std::string at = directory + "/";
  return "\\export SPLOX_RUN_TOKEN=" + token + "; " + SourceCommand(at + "input", code) +
         " </dev/null >" + at + "out 2>" + at + "err\n" + "\\command printf '%d\\n' \"$?\" >" + at +
         "report\n";
}

// Asks for a new report, because on an interrupt some shells also discard the lines that they had
// read ahead.
std::string ShellReadyProbe(const std::string& directory) {
  return "\\command echo back >" + directory + "/report\n";
}

void ReadShellReport(const std::string& report, Result& result) {
  if (!report.empty()) result["exit_code"] = atoi(report.c_str());
}

std::vector<std::string> PythonArgv() { return {"python3", "/run/splox/python/splox_context.py"}; }

std::string PythonInstruction(const std::string& directory, const std::string& token,
                              std::string_view /*code*/) {
  return directory + " " + token + "\n";
}

void ReadPythonReport(const std::string& report, Result& result) {
  result.erase("exit_code");
  result.update(Result{{"value", nullptr}, {"error", nullptr}, {"images", Result::array()}});
  if (report.empty()) return;
  result.update(Result::parse(report));
  result["status"] = result["error"].is_null() ? "ok" : "error";
}

}  // namespace

const Dialect kShell{"shell",          "command",       ShellArgv, ShellGreeting,
                     ShellInstruction, ShellReadyProbe, "back\n",  ReadShellReport};

const Dialect kPython{"context",
                      "code",
                      PythonArgv,
                      [] { return std::string(); },
                      PythonInstruction,
                      [](const std::string&) { return std::string(); },
                      "\n",
                      ReadPythonReport};

}  // namespace splox::jail

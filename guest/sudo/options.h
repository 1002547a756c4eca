// The command line of sudo.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace splox::jail {

inline constexpr char kSudoUsage[] =
    "usage: sudo [-EHiknSs] [-u USER] [-g GROUP] [-D DIR] [NAME=VALUE...] [--] [COMMAND...]\n"
    "       sudo -v | -k | -K | -V\n";

struct SudoOptions {
  std::string user = "root";
  std::string group;
  std::string directory;
  bool keeps_all_variables = false;
  std::vector<std::string> kept_variables;
  std::map<std::string, std::string> assignments;
  bool sets_home = false;
  bool login = false;
  bool shell = false;
  bool validates = false;
  bool forgets_password = false;
  std::string answer;  // Text to print in place of running a command.
  std::vector<std::string> command;
};

SudoOptions ParseSudoOptions(int argc, char** argv);

}  // namespace splox::jail

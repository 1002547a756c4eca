#include "guest/sudo/options.h"

#include <getopt.h>

#include <cstring>
#include <sstream>

#include "base/errors.h"

namespace splox::jail {
namespace {

constexpr char kSudoLetters[] = "+:D:Eg:HhiKknp:Ssu:Vv";

constexpr option kSudoWords[] = {{"chdir", required_argument, nullptr, 'D'},
                                 {"preserve-env", optional_argument, nullptr, 'E'},
                                 {"group", required_argument, nullptr, 'g'},
                                 {"set-home", no_argument, nullptr, 'H'},
                                 {"help", no_argument, nullptr, 'h'},
                                 {"login", no_argument, nullptr, 'i'},
                                 {"remove-timestamp", no_argument, nullptr, 'K'},
                                 {"reset-timestamp", no_argument, nullptr, 'k'},
                                 {"non-interactive", no_argument, nullptr, 'n'},
                                 {"prompt", required_argument, nullptr, 'p'},
                                 {"stdin", no_argument, nullptr, 'S'},
                                 {"shell", no_argument, nullptr, 's'},
                                 {"user", required_argument, nullptr, 'u'},
                                 {"version", no_argument, nullptr, 'V'},
                                 {"validate", no_argument, nullptr, 'v'},
                                 {}};

[[noreturn]] void FailWithUsage(const std::string& why) { Fail(why + "\n" + kSudoUsage); }

void TakeOption(int letter, SudoOptions& options) {
  switch (letter) {
    case 'D':
      options.directory = optarg;
      break;
    case 'E': {
      options.keeps_all_variables |= optarg == nullptr;
      std::istringstream names(optarg == nullptr ? "" : optarg);
      for (std::string name; std::getline(names, name, ',');) {
        options.kept_variables.push_back(name);
      }
      break;
    }
    case 'g':
      options.group = optarg;
      break;
    case 'H':
      options.sets_home = true;
      break;
    case 'h':
      options.answer = kSudoUsage;
      break;
    case 'i':
      options.login = true;
      break;
    case 'K':
    case 'k':
      options.forgets_password = true;
      break;
    case 's':
      options.shell = true;
      break;
    case 'u':
      options.user = optarg;
      break;
    case 'V':
      options.answer = "sudo of splox-node " SPLOX_VERSION "\n";
      break;
    case 'v':
      options.validates = true;
      break;
    default:
      break;  // The others are about asking for a password, and there is none.
  }
}

bool TakeAssignment(const char* word, SudoOptions& options) {
  const char* equals = word == nullptr ? nullptr : strchr(word, '=');
  if (equals == nullptr || equals == word || word[0] == '/') return false;
  options.assignments[std::string(word, equals)] = equals + 1;
  return true;
}

}  // namespace

SudoOptions ParseSudoOptions(int argc, char** argv) {
  SudoOptions options;
  for (bool options_ended = false;;) {
    const int at = optind;
    const int letter = options_ended ? -1 : getopt_long(argc, argv, kSudoLetters, kSudoWords, {});
    if (letter == '?') FailWithUsage(std::string("it does not know the option ") + argv[at] + ".");
    if (letter == ':') FailWithUsage(std::string("the option ") + argv[at] + " needs a value.");
    if (letter != -1) {
      TakeOption(letter, options);
      continue;
    }
    options_ended |= optind > at;  // It has stepped over "--".
    if (!TakeAssignment(argv[optind], options)) break;
    ++optind;
  }
  options.command.assign(argv + optind, argv + argc);
  if (options.login && options.shell) FailWithUsage("give either -i or -s.");
  if (options.validates) options.command = {"true"};
  if (options.command.empty() && !options.login && !options.shell && !options.forgets_password &&
      options.answer.empty()) {
    FailWithUsage("name a command.");
  }
  return options;
}

}  // namespace splox::jail

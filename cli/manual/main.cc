// Run by the build: prints a template with the command table in place of its line @TABLE@.
#include <fstream>
#include <iostream>
#include <map>
#include <string>

#include "cli/manual/completions.h"
#include "cli/manual/man_page.h"

int main(int argc, char** argv) {
  using namespace splox::cli::manual;
  const std::map<std::string, std::string (*)()> formats = {
      {"man", ManSections}, {"bash", BashTable}, {"zsh", ZshTable}, {"fish", FishTable}};
  std::ifstream source(argc == 3 ? argv[2] : "");
  if (!source || !formats.contains(argv[1])) {
    std::cerr << "Usage: splox-manual man|bash|zsh|fish TEMPLATE\n";
    return 2;
  }
  for (std::string line; std::getline(source, line);) {
    std::cout << (line == "@TABLE@" ? formats.at(argv[1])() : line + "\n");
  }
  return std::cout.flush() ? 0 : 1;
}

// Stands in for libFuzzer in the ordinary build: gives a target each prefix of each of its seeds.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "tests/fuzz/target.h"

int main(int argc, char** argv) {
  if (argc != 2 || std::filesystem::is_empty(argv[1])) {
    std::cerr << "Name one directory, with at least one seed.\n";
    return 2;
  }
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(argv[1])) {
    std::cerr << path << '\n';
    std::ifstream file(path);
    const std::string seed(std::istreambuf_iterator<char>(file), {});
    for (size_t size = 0; size <= seed.size(); ++size) splox::fuzz::TestInput(seed.substr(0, size));
  }
}

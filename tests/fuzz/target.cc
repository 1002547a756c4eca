#include "tests/fuzz/target.h"

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>

namespace splox::fuzz {

void Expect(bool property, std::string_view name) {
  if (property) return;
  std::cerr << "It does not hold that " << name << ".\n";
  std::abort();
}

std::vector<std::string_view> Pieces(std::string_view bytes) {
  std::minstd_rand random(std::hash<std::string_view>()(bytes));
  const size_t longest = size_t{1} << (random() % 9);
  std::vector<std::string_view> pieces;
  for (; !bytes.empty(); bytes.remove_prefix(pieces.back().size())) {
    pieces.push_back(bytes.substr(0, 1 + random() % longest));
  }
  return pieces;
}

}  // namespace splox::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  splox::fuzz::TestInput({reinterpret_cast<const char*>(data), size});
  return 0;
}

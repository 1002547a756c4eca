// What every fuzz target defines, and may use.
#pragma once

#include <string_view>
#include <vector>

namespace splox::fuzz {

// Each target's own. An exception that leaves it is a finding.
void TestInput(std::string_view input);

// Aborts unless it holds.
void Expect(bool property, std::string_view name);

// `bytes` in pieces that are not empty. They alone decide where, so a finding can be replayed.
std::vector<std::string_view> Pieces(std::string_view bytes);

}  // namespace splox::fuzz

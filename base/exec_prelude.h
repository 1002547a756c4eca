// Steps between vfork and exec. They allocate nothing, and return false with errno set.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace splox {

// Makes fds[n] descriptor n, and closes every other one at exec. Overwrites `fds`.
bool ArrangeDescriptors(std::span<int> fds);

// Changes the ids of the calling task only. libc's wrappers would change every thread of the
// parent.
bool BecomeUser(uint32_t id, uint32_t group, std::span<const uint32_t> more_groups = {});
inline bool BecomeUser(uint32_t id) { return BecomeUser(id, id); }

void ResetSignalHandlers();
void UnblockSignals();

// Builds the null-terminated array that exec takes. It allocates, so call it before the vfork.
template <typename Strings>
std::vector<char*> ExecArray(const Strings& strings) {
  std::vector<char*> array;
  array.reserve(strings.size() + 1);
  for (const std::string& text : strings) array.push_back(const_cast<char*>(text.c_str()));
  array.push_back(nullptr);
  return array;
}

}  // namespace splox

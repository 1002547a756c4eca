// Commits one fault for each sanitizer, as cut off as a process in a sandbox is, so that
// scripts/sanitize can tell "no report" from "no report arrives".
#include <unistd.h>

#include <climits>
#include <vector>

int main(int argc, char**) {
  close_range(0, ~0U, 0);
  const std::vector<int> one{INT_MAX};
  const int overflowed = one[0] + argc;
  return overflowed == *(one.data() + argc);
}

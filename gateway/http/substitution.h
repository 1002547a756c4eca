// Lets a sandbox use a secret in HTTP requests without seeing its value.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace splox::gateway {

// The secrets for one host: into a request's headers, and out of what the host answers.
class Substitution {
 public:
  void Add(std::string placeholder, std::string value);
  bool empty() const { return secrets_.empty(); }

  // Also inside Basic credentials. Returns whether the header had a placeholder.
  bool FillIn(std::string& header_value);

  // Overwrites each value with stars, so that lengths stay.
  void Mask(std::string& text) const;

  // How much of the end of `text` may be the start of a value.
  size_t UnsafeEnd(std::string_view text) const;

 private:
  bool Replace(std::string& text) const;

  std::vector<std::pair<std::string, std::string>> secrets_;
  std::set<std::string> hidden_;
};

}  // namespace splox::gateway

// Lets a sandbox use a secret in HTTP requests without seeing its value.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace splox::gateway {

// Holds the secrets for one host. It puts their values into a request's headers, and masks them in
// the host's response.
class Substitution {
 public:
  void Add(std::string placeholder, std::string value);
  bool empty() const { return secrets_.empty(); }

  // Replaces each placeholder with its value, also inside Basic credentials. Returns whether the
  // header had a placeholder.
  bool FillIn(std::string& header_value);

  // Overwrites each secret value with stars, so that the length stays the same.
  void Mask(std::string& text) const;

  // Returns how many bytes at the end of `text` may be the start of a secret value.
  size_t UnsafeEnd(std::string_view text) const;

 private:
  bool Replace(std::string& text) const;

  std::vector<std::pair<std::string, std::string>> secrets_;
  std::set<std::string> hidden_;
};

}  // namespace splox::gateway

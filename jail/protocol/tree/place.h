// Chooses where a copied file goes, and puts it there whole or not at all.
#pragma once

#include <memory>
#include <string>

#include "base/errors.h"

namespace splox::tree {

// One name in an open directory, so that no link is followed on the way there.
struct Place {
  std::shared_ptr<const Fd> parent;
  std::string name;
  std::string path;  // For messages.
};

// Chooses as cp does: `name` inside `destination` if that is a directory, and otherwise
// `destination` itself.
Place ChoosePlace(const std::string& destination, const std::string& name, bool for_directory);

// Fails if the place holds anything but a file or a link.
void RequireReplaceable(const Place& place);

// A hidden temporary name beside a place. Whatever is made under that name is removed unless it is
// committed.
class Draft {
 public:
  // The place must be replaceable.
  explicit Draft(Place place);
  ~Draft();
  Draft(const Draft&) = delete;

  Fd CreateFile(mode_t mode) const;
  const char* name() const { return name_.c_str(); }
  void Commit();

 private:
  Place place_;
  std::string name_;
};

}  // namespace splox::tree

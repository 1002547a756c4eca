// What compute_grep and compute_glob share: where to look, and running ripgrep there.
#pragma once

#include <optional>

#include "guest/tools/call.h"
#include "guest/tools/search/glob_pattern.h"

namespace splox::jail {

class Search {
 public:
  // Searches the call's argument "path". Unless `glob` is empty, only the files that fit it count.
  // `type` is one of ripgrep's file types, or empty.
  Search(Call& call, std::string glob, std::string type = "");

  // Converts a name that ripgrep printed to a path that the other tools take. Empty if the glob
  // leaves the file out.
  std::string Admit(std::string_view printed) const;

  // Returns what the caller should be told about files that were passed over, if anything.
  std::string Run(const std::vector<std::string>& arguments,
                  std::function<bool(std::string_view)> on_output);

  bool is_one_file() const { return target_ != "."; }

 private:
  void EnterLiteralDirectories(std::string& glob);
  std::vector<std::string> WalkFlags() const;

  Call& call_;
  std::string shown_;      // The path as the caller wrote it. For a directory, ready to prefix.
  std::string directory_;  // Ripgrep runs there, or it would misapply its parents' .gitignore.
  std::string target_ = ".";
  std::optional<GlobPattern> glob_;
  std::string type_;
};

}  // namespace splox::jail

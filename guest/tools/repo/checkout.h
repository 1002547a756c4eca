// Runs git in one working tree, for the repo tools.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "guest/tools/call.h"

namespace splox::jail {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

// Sets `key` to the first thousand names, and counts any others.
void ListFiles(Result& result, const std::string& key, Words files);

[[noreturn]] void FailWithGit(const std::string& action, const Finished& git);

struct FileChange {
  std::string path;
  std::string state;
  bool staged;
  std::string from;  // If it was renamed.
};

class Checkout {
 public:
  // Finds the checkout that contains the call's `path`.
  explicit Checkout(Call& call);
  Checkout(Call& call, std::string root) : call_(call), root_(std::move(root)) {}

  const std::string& root() const { return root_; }

  // These run git at the checkout's root. `program` supplies everything but the command line.
  Finished Try(const Words& arguments, Program program = {});
  std::string Git(const Words& arguments, Program program = {});
  std::string Line(const Words& arguments);

  // The line that a command printed, if it succeeded.
  std::optional<std::string> Ask(const Words& arguments);

  std::optional<std::string> FindCommit(const std::string& ref);
  std::string Commit(const std::string& ref);

  // None while HEAD is detached.
  std::optional<std::string> Branch();
  void CheckBranchName(const std::string& name);

  // The members `branch` and `commit`, either of which may be null.
  Result Position();

  // What a first commit is compared with.
  std::string EmptyTree();

  bool Merging() { return FindCommit("MERGE_HEAD").has_value(); }
  std::vector<FileChange> Changes();
  Words Conflicts();
  Words FilesBetween(const std::string& from, const std::string& to);

  // The files that `to` has changed since it diverged from `from`.
  Words FilesSince(const std::optional<std::string>& from, const std::string& to);

  // "--" and the call's `paths`, as names and never as patterns.
  Words Pathspecs();

  // Options that name an author, where git's config does not.
  Words Identity();

 private:
  Call& call_;
  std::string root_;
};

}  // namespace splox::jail

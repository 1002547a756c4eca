#include "guest/tools/search/search.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "guest/tools/files/regular_file.h"
#include "guest/tools/paths/find_path.h"
#include "guest/tools/paths/spelling.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/ripgrep.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

constexpr int kErrorStatus = 2;  // Below it, 0 says that something was found, and 1 nothing.

bool Exists(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

bool IsInRepository(const fs::path& directory) {
  return Exists(directory / ".git") ||
         (directory.has_relative_path() && IsInRepository(directory.parent_path()));
}

std::vector<std::string> RipgrepCommand() {
  const fs::path directory = kRipgrepDirectory;
  if (!Exists(directory / kRipgrepProgram)) {
    Fail(
        "this node's host lacks ripgrep (rg). Its operator can install that and restart the node. "
        "Until then, run grep or find with compute_exec.");
  }
  if (!Exists(directory / kRipgrepLoader)) return {directory / kRipgrepProgram};
  return {directory / kRipgrepLoader, "--inhibit-cache", "--library-path", directory,
          directory / kRipgrepProgram};
}

}  // namespace

Search::Search(Call& call, std::string glob, std::string type)
    : call_(call),
      shown_(call["path"]),
      directory_(FindPath(call, PathUse::kRead)),
      type_(std::move(type)) {
  std::error_code error;
  if (fs::is_directory(directory_, error)) {
    if (!shown_.empty() && !shown_.ends_with('/')) shown_ += '/';
    EnterLiteralDirectories(glob);
    while (shown_.starts_with("./") && !shown_.starts_with(".//")) shown_.erase(0, 2);
    directory_ = fs::canonical(directory_, error);
  } else {
    target_ = RegularFile(std::exchange(directory_, "/"), O_RDONLY).path();
  }
  if (!glob.empty()) glob_.emplace(glob);
}

// Starts the search in the directories that the glob names literally. That avoids walking the rest,
// and lets a glob be absolute or name an ignored directory.
void Search::EnterLiteralDirectories(std::string& glob) {
  const size_t slash = glob.rfind('/', glob.find_first_of("*?[{\\!"));
  if (slash == std::string::npos) return;
  const std::string literal = glob.substr(0, slash + 1);
  const bool absolute = literal.starts_with('/') || literal.starts_with("~/");
  const std::string directory =
      absolute ? OwnLogin().Absolute(literal) : directory_ + "/" + literal;
  if (!Exists(directory)) return;
  directory_ = directory;
  shown_ = absolute ? literal : shown_ + literal.substr(literal.starts_with("./") ? 2 : 0);
  glob.replace(0, slash, ".");
}

std::string Search::Admit(std::string_view printed) const {
  if (is_one_file()) {
    return !glob_ || glob_->Matches(printed.substr(printed.rfind('/') + 1)) ? shown_ : "";
  }
  if (printed.starts_with("./")) printed.remove_prefix(2);
  return !glob_ || glob_->Matches(printed) ? shown_ + SpellBytes(printed) : "";
}

std::vector<std::string> Search::WalkFlags() const {
  std::vector<std::string> flags(std::begin(kRipgrepWalkFlags), std::end(kRipgrepWalkFlags));
  if (call_["include_ignored"]) flags.emplace_back("--no-ignore");
  // Inside a repository this would also apply the .gitignore files above it.
  if (!IsInRepository(directory_)) flags.emplace_back("--no-require-git");
  // These directories hold none of the user's files.
  if (directory_ == OwnLogin().home && !is_one_file()) flags.emplace_back("--glob=!/tools");
  if (directory_ == "/" && !is_one_file())
    flags.insert(flags.end(), {"--glob=!/proc", "--glob=!/sys", "--glob=!/run/splox"});
  // With a `type`, the glob is not passed as a second type, because ripgrep would take the files of
  // either. Admit applies the glob in any case.
  if (!type_.empty()) {
    flags.push_back("--type=" + type_);
    return flags;
  }
  const std::vector<std::string> names = glob_ ? glob_->Names() : std::vector<std::string>();
  for (const std::string& name : names) flags.push_back("--type-add=wanted:" + name);
  if (!names.empty()) flags.emplace_back("--type=wanted");
  return flags;
}

std::string Search::Run(const std::vector<std::string>& arguments,
                        std::function<bool(std::string_view)> on_output) {
  Program program{.argv = RipgrepCommand(),
                  .cwd = directory_,
                  .env = {"LD_PRELOAD=", "LD_AUDIT="},
                  .on_output = std::move(on_output)};
  std::ranges::copy(WalkFlags(), std::back_inserter(program.argv));
  std::ranges::copy(arguments, std::back_inserter(program.argv));
  program.argv.push_back(target_);
  const Finished finished = call_.Run(program);
  if (finished.code < kErrorStatus) return "";
  if (finished.code > kErrorStatus) {
    Fail("ripgrep ended with status " + std::to_string(finished.code) +
         ", as it does when the sandbox is out of memory or processes. " + finished.err);
  }
  if (finished.err.empty()) return "Some files or directories could not be read, and were skipped.";
  if (finished.err.find("unrecognized file type") != std::string::npos) {
    throw InvalidArguments{"ripgrep knows no file type \"" + type_.substr(0, 40) +
                           "\". Use one such as py, js, ts, cpp, rust or go, or give a glob."};
  }
  // Ripgrep goes on to advise flags, which the caller cannot give.
  throw InvalidArguments{
      finished.err.substr(0, finished.err.find("\nConsider enabling")) +
      "\nThe pattern is a regular expression for one line, without look-around "
      "or backreferences. Put \\ before any of ()[]{}.*+?|^$\\ to find it as it is."};
}

}  // namespace splox::jail

#include "guest/tools/repo/checkout.h"

#include <filesystem>

#include "base/split.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr size_t kMostListedFiles = 1000;

const std::initializer_list<const char*> kSettings = {"safe.directory=*", "core.quotePath=false",
                                                      "color.ui=false", "log.showSignature=false",
                                                      "gc.autoDetach=false"};

const std::initializer_list<std::pair<const char*, const char*>> kDefaultIdentity = {
    {"user.name", "Agent"}, {"user.email", "agent@sandbox.invalid"}};

std::string StateOf(std::string_view code) {
  const auto has = [code](char letter) { return code.find(letter) != std::string_view::npos; };
  if (has('U') || code == "AA" || code == "DD") return "conflicted";
  static constexpr std::pair<char, const char*> kStates[] = {
      {'?', "untracked"}, {'D', "deleted"}, {'R', "renamed"}, {'A', "added"}, {'C', "added"}};
  for (const auto& [letter, state] : kStates) {
    if (has(letter)) return state;
  }
  return "modified";
}

std::string Chomped(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void ListFiles(Result& result, const std::string& key, Words files) {
  const size_t count = files.size();
  files.resize(std::min(count, kMostListedFiles));
  result[key] = files;
  if (count > files.size()) result["omitted_" + key] = count - files.size();
}

void FailWithGit(const std::string& action, const Finished& git) {
  Fail(action + ": " + Chomped(git.err.empty() ? git.out.substr(0, 4096) : git.err));
}

Checkout::Checkout(Call& call) : call_(call), root_(call.Path("path")) {
  std::error_code error;
  if (!std::filesystem::is_directory(root_, error)) {
    Fail(root_ + " is not a directory. Give a repository's directory as `path`, or get one with " +
         "repo_clone.");
  }
  const Finished found = Try({"rev-parse", "--show-toplevel"});
  if (found.code != 0) {
    FailWithGit(root_ + " is not in a git checkout. Give another `path`, or run `git init` there",
                found);
  }
  root_ = Chomped(found.out);
}

Finished Checkout::Try(const Words& arguments, Program program) {
  program.argv = {"git"};
  for (const char* setting : kSettings) program.argv.insert(program.argv.end(), {"-c", setting});
  program.argv = std::move(program.argv) + arguments;
  program.cwd = root_;
  program.env.insert(program.env.end(), {"GIT_OPTIONAL_LOCKS=0", "LANGUAGE=en"});
  return call_.Run(program);
}

std::string Checkout::Git(const Words& arguments, Program program) {
  Finished git = Try(arguments, std::move(program));
  if (git.code != 0) FailWithGit("git " + arguments[0] + " failed", git);
  return std::move(git.out);
}

std::string Checkout::Line(const Words& arguments) { return Chomped(Git(arguments)); }

std::optional<std::string> Checkout::Ask(const Words& arguments) {
  const Finished git = Try(arguments);
  if (git.code != 0) return std::nullopt;
  return Chomped(git.out);
}

std::optional<std::string> Checkout::FindCommit(const std::string& ref) {
  if (ref.starts_with('^')) return std::nullopt;
  return Ask({"rev-parse", "--quiet", "--verify", "--end-of-options", ref + "^{commit}"});
}

std::string Checkout::Commit(const std::string& ref) {
  if (const auto commit = FindCommit(ref)) return *commit;
  if (ref == "HEAD") Fail("this branch has no commits yet. Make the first with repo_commit.");
  Fail("\"" + ref.substr(0, 200) +
       "\" is no branch, tag or commit of this repository. repo_branch and repo_log list them.");
}

std::optional<std::string> Checkout::Branch() {
  std::string name = Line({"branch", "--show-current"});
  if (name.empty()) return std::nullopt;
  return name;
}

void Checkout::CheckBranchName(const std::string& name) {
  if (!name.starts_with('-') && name != "HEAD" && Ask({"check-ref-format", "refs/heads/" + name})) {
    return;
  }
  throw InvalidArguments{"\"" + name.substr(0, 200) +
                         "\" cannot name a branch. Use one like fix/login-page: no spaces, \"..\" "
                         "or any of ~^:?*[\\, and no \"-\" at its start."};
}

Result Checkout::Position() {
  Result position = {{"branch", nullptr}, {"commit", nullptr}};
  if (const auto branch = Branch()) position["branch"] = *branch;
  if (const auto commit = FindCommit("HEAD")) position["commit"] = *commit;
  return position;
}

std::string Checkout::EmptyTree() { return Line({"hash-object", "-t", "tree", "--stdin"}); }

std::vector<FileChange> Checkout::Changes() {
  const Words records = Split(Git({"status", "--porcelain", "-z", "--untracked-files=all"}), '\0');
  std::vector<FileChange> changes;
  for (size_t i = 0; i < records.size(); ++i) {
    const std::string code = records[i].substr(0, 2);
    FileChange change{records[i].substr(3), StateOf(code), code[0] != ' ' && code[0] != '?'};
    if (code.find_first_of("RC") != std::string::npos) change.from = records.at(++i);
    changes.push_back(std::move(change));
  }
  return changes;
}

Words Checkout::Conflicts() {
  return Split(Git({"diff", "--name-only", "-z", "--diff-filter=U"}), '\0');
}

Words Checkout::FilesBetween(const std::string& from, const std::string& to) {
  return Split(Git({"diff-tree", "-r", "--name-only", "-z", from, to}), '\0');
}

Words Checkout::FilesSince(const std::optional<std::string>& from, const std::string& to) {
  const auto base = from ? Ask({"merge-base", *from, to}) : std::nullopt;
  return FilesBetween(base ? *base : EmptyTree(), to);
}

Words Checkout::Pathspecs() {
  Words pathspecs{"--"};
  if (call_["paths"].is_null()) return pathspecs;
  if (call_["paths"].empty()) throw InvalidArguments{"`paths` is empty. Name at least one file."};
  for (const std::string path : call_["paths"]) {
    if (path.empty()) throw InvalidArguments{"one of `paths` is empty. \".\" means every file."};
    pathspecs.push_back(":(literal)" + (path.starts_with("~/") ? OwnLogin().Absolute(path) : path));
  }
  return pathspecs;
}

Words Checkout::Identity() {
  Words options;
  for (const auto& [key, value] : kDefaultIdentity) {
    if (Ask({"config", key})) continue;
    options.insert(options.end(), {"-c", std::string(key) + "=" + value});
  }
  return options;
}

}  // namespace splox::jail

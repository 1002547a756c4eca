// The repo tools that change a checkout and need no remote.
#include "base/ascii.h"
#include "base/split.h"
#include "guest/tools/repo/checkout.h"
#include "guest/tools/repo/tools.h"

namespace splox::jail {
namespace {

// Staging a conflicted file is how git is told that it is resolved.
void RefuseConflictMarkers(Checkout& checkout) {
  Words search = {"grep", "--no-color", "-l", "-z", "-E", "^(<{7}|>{7}) ", "--"};
  const Words conflicts = checkout.Conflicts();
  if (conflicts.empty()) return;
  for (const std::string& file : conflicts) search.push_back(":(literal)" + file);
  std::string marked;
  for (const std::string& file : Split(checkout.Try(search).out, '\0')) marked += "\n  " + file;
  if (marked.empty()) return;
  Fail("nothing was committed, because these files still hold conflict markers:" + marked +
       "\nIn each, keep the right lines and remove <<<<<<<, ======= and >>>>>>>. Then commit.");
}

Result ListBranches(Checkout& checkout) {
  Result result = checkout.Position();
  for (const auto& [key, prefix] :
       {std::pair{"branches", "refs/heads/"}, {"remote_branches", "refs/remotes/"}}) {
    const char* format = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2)%(end)";
    Words names = Split(checkout.Git({"for-each-ref", format, prefix}), '\n');
    std::erase(names, "");
    ListFiles(result, key, std::move(names));
  }
  return result;
}

bool IsBranch(Checkout& checkout, const std::string& name) {
  if (name == "HEAD" || !checkout.Ask({"check-ref-format", "refs/heads/" + name})) return false;
  return checkout.FindCommit("refs/heads/" + name) ||
         (!checkout.FindCommit(name) &&
          !checkout.Git({"for-each-ref", "refs/remotes/*/" + name}).empty());
}

}  // namespace

Result RepoCommit(Call& call) {
  const std::string message = call["message"];
  if (IsBlank(message)) {
    throw InvalidArguments{"`message` is empty. Say what the change does."};
  }
  Checkout checkout(call);
  const Words paths = checkout.Pathspecs();
  const bool merging = checkout.Merging();
  if (merging && paths.size() > 1) {
    Fail("a merge is in progress, and is committed whole. Leave out `paths`.");
  }
  RefuseConflictMarkers(checkout);
  // Adding a path fails if its removal is staged already, so each is added by itself.
  for (size_t i = 1; i < paths.size(); ++i) {
    if (checkout.Git({"diff", "--cached", "--name-only", "--diff-filter=D", "--", paths[i]})
            .empty()) {
      checkout.Git({"add", "--all", "--", paths[i]});
    } else {
      checkout.Try({"add", "--all", "--", paths[i]});
    }
  }
  if (paths.size() == 1) checkout.Git({"add", "--all"});
  if (!merging && checkout.Ask(Words{"diff", "--cached", "--quiet"} + paths)) {
    return {{"committed", false}, {"note", "There are no changes to commit."}};
  }
  const auto parent = checkout.FindCommit("HEAD");
  const Words commit = {"commit", "--quiet", "--cleanup=whitespace", "--file=-"};
  const Finished git = checkout.Try(checkout.Identity() + commit + paths, {.input = message});
  if (git.code != 0) FailWithGit("nothing was committed, and your changes are kept", git);

  const Result position = checkout.Position();
  Result result = {{"committed", true}, {"id", position["commit"]}, {"branch", position["branch"]}};
  ListFiles(result, "files", checkout.FilesSince(parent, "HEAD"));
  return result;
}

Result RepoBranch(Call& call) {
  Checkout checkout(call);
  if (call["name"].is_null()) {
    if (call["delete"] == true) throw InvalidArguments{"`delete` needs the branch's `name`."};
    return ListBranches(checkout);
  }
  const std::string name = call["name"];
  checkout.CheckBranchName(name);
  if (call["delete"] == true) {
    checkout.Git({"branch", "--delete", "--", name});
  } else {
    checkout.Git({"branch", "--", name, checkout.Commit(call["start"])});
  }
  return ListBranches(checkout);
}

Result RepoCheckout(Call& call) {
  Checkout checkout(call);
  const std::string ref = call["ref"];
  Words target;
  if (call["create"] == true) {
    checkout.CheckBranchName(ref);
    target = {"--create", ref};
  } else if (checkout.Branch() == ref) {
    return checkout.Position();
  } else if (!ref.starts_with('-') && IsBranch(checkout, ref)) {
    target = {"--guess", ref};
  } else {
    target = {"--detach", checkout.Commit(ref)};
  }
  const Finished git = checkout.Try(Words{"switch", "--quiet", "--no-overwrite-ignore"} + target);
  if (git.code != 0) FailWithGit("cannot switch to " + ref, git);
  return checkout.Position();
}

Result RepoRestore(Call& call) {
  Checkout checkout(call);
  const std::string source = checkout.Commit(call["source"]);
  const Words paths = checkout.Pathspecs();
  const Words differing = {"diff", "--name-only", "--no-renames", "-z", source};
  Result result;
  ListFiles(result, "files", Split(checkout.Git(differing + paths), '\0'));
  const Finished git =
      checkout.Try(Words{"restore", "--staged", "--worktree", "--source=" + source} + paths);
  if (git.code != 0) {
    FailWithGit("nothing was restored (a file that was never committed can only be deleted)", git);
  }
  return result;
}

Result RepoApply(Call& call) {
  Checkout checkout(call);
  Program patch{.input = call["patch"]};
  if (!patch.input.ends_with('\n')) patch.input += '\n';
  Words apply = {"apply", "--whitespace=nowarn"};
  if (const Finished git = checkout.Try(apply + Words{"--check", "--verbose"}, patch);
      git.code != 0) {
    // Written by hand, a hunk often miscounts its lines.
    apply.emplace_back("--recount");
    if (checkout.Try(apply + Words{"--check"}, patch).code != 0) {
      FailWithGit(
          "the patch does not apply, and no file was changed. Read the files again, and "
          "make its context and removed lines match them exactly",
          git);
    }
  }
  Words files = Split(checkout.Git(apply + Words{"--numstat", "-z"}, patch), '\0');
  for (std::string& file : files) file.erase(0, file.find('\t', file.find('\t') + 1) + 1);
  if (call["check"] == false) checkout.Git(apply, patch);
  Result result = {{"applied", call["check"] == false}};
  ListFiles(result, "files", std::move(files));
  return result;
}

}  // namespace splox::jail

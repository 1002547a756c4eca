// A checkout's side of cloning, pulling and pushing. History comes and goes as bundles.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/split.h"
#include "guest/tools/repo/checkout.h"
#include "guest/tools/repo/tools.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeads = "refs/heads/";

std::string Tracking(Call& call, const std::string& branch) {
  return "refs/remotes/" + call["remote"].get<std::string>() + "/" + branch;
}

Words Refs(Checkout& checkout, const std::string& prefix) {
  return Split(checkout.Git({"for-each-ref", "--format=%(refname)", prefix}), '\n');
}

// Leaves the checkout as `git fetch --prune` would. A tag that the checkout already has is not
// moved.
void TakeFetched(Call& call, Checkout& checkout) {
  if (!call.attached.empty()) {
    checkout.Git({"bundle", "unbundle", "/proc/self/fd/3"}, {.more_fds = {call.attached[0]}});
  }
  const std::string tracking = Tracking(call, "");
  const Words tags = Refs(checkout, "refs/tags/");
  std::string deletions, updates;
  for (const std::string& ref : Refs(checkout, tracking)) {
    const std::string branch = ref.substr(tracking.size());
    if (branch == "HEAD" || call["refs"].contains(std::string(kHeads) + branch)) continue;
    deletions += "delete " + ref + "\n";
  }
  for (const auto& [ref, id] : call["refs"].items()) {
    if (std::ranges::binary_search(tags, ref)) continue;
    const std::string local = ref.starts_with(kHeads) ? tracking + ref.substr(kHeads.size()) : ref;
    updates += "update " + local + " " + id.get<std::string>() + "\n";
  }
  // Deletions and updates run separately, because one transaction cannot replace the branch a by
  // a/b.
  for (const std::string& commands : {deletions, updates}) {
    if (commands.empty()) continue;
    checkout.Git({"update-ref", "--no-deref", "--stdin"}, {.input = commands});
  }
}

void SetUpstream(Call& call, Checkout& checkout, const std::string& local,
                 const std::string& remote_branch) {
  checkout.Git({"config", "branch." + local + ".remote", call["remote"]});
  checkout.Git({"config", "branch." + local + ".merge", std::string(kHeads) + remote_branch});
}

void CheckOutCloned(Call& call, Checkout& checkout) {
  const std::string ref = call["ref"];
  if (checkout.Ask({"show-ref", "--verify", Tracking(call, ref)})) {
    checkout.Git({"checkout", "--quiet", "--no-track", "-B", ref, Tracking(call, ref), "--"});
  } else if (call["refs"].empty()) {
    checkout.CheckBranchName(ref);
    checkout.Git({"symbolic-ref", "HEAD", std::string(kHeads) + ref});
  } else if (const auto commit = checkout.FindCommit(ref)) {
    checkout.Git({"checkout", "--quiet", "--detach", *commit, "--"});
    return;
  } else {
    std::string branches;
    for (const std::string& name : Refs(checkout, Tracking(call, ""))) {
      if (branches.size() < 1000) branches += " " + name.substr(Tracking(call, "").size());
    }
    Fail("the remote has no branch, tag or commit \"" + ref + "\". Its branches:" + branches);
  }
  SetUpstream(call, checkout, ref, ref);
}

bool IsAncestor(Checkout& checkout, const std::string& earlier, const std::string& later) {
  return checkout.Ask({"merge-base", "--is-ancestor", earlier, later}).has_value();
}

Result Outcome(const char* status, Words files, const std::string& next = "") {
  Result result = {{"status", status}};
  ListFiles(result, "files", std::move(files));
  if (!next.empty()) result["next"] = next;
  return result;
}

Result Conflict(Checkout& checkout) {
  return Outcome("conflict", checkout.Conflicts(),
                 "A merge is in progress, and both sides are kept. In each of `files`, keep the "
                 "right lines and remove the <<<<<<<, ======= and >>>>>>> markers, or delete the "
                 "file. Then call repo_commit. To give up instead, run `git merge --abort`.");
}

// The uncommitted changes that keep git from merging `incoming`.
Words InTheWay(Checkout& checkout, const Words& incoming) {
  const std::set<std::string> touched(incoming.begin(), incoming.end());
  Words files;
  for (const FileChange& change : checkout.Changes()) {
    if (change.staged || touched.contains(change.path)) files.push_back(change.path);
  }
  return files;
}

Result Merge(Call& call, Checkout& checkout) {
  if (checkout.Merging()) return Conflict(checkout);
  const std::string branch = call["branch"];
  const auto ours = checkout.FindCommit("HEAD");
  const auto theirs = checkout.FindCommit(Tracking(call, branch));
  if (!theirs && call["refs"].empty()) return Outcome("up_to_date", {});
  if (!theirs) {
    Fail("the remote has no branch \"" + branch +
         "\". Name another as `branch` (repo_branch lists them), or make it with repo_push.");
  }
  if (ours && IsAncestor(checkout, *theirs, *ours)) return Outcome("up_to_date", {});

  const Words incoming = checkout.FilesSince(ours, *theirs);
  const Words merge = {
      "merge",          "--ff",      "--no-edit",           "--no-overwrite-ignore",
      "--no-autostash", "--no-stat", Tracking(call, branch)};
  const Finished git = checkout.Try(checkout.Identity() + merge);
  if (git.code == 0) {
    return Outcome(checkout.FindCommit("HEAD") == theirs ? "fast_forward" : "merged", incoming);
  }
  if (!checkout.Conflicts().empty()) return Conflict(checkout);
  Words blocking = InTheWay(checkout, incoming);
  if (blocking.empty()) FailWithGit("cannot merge " + branch, git);
  return Outcome("blocked", std::move(blocking),
                 "Nothing was merged, because it would overwrite uncommitted changes to `files`. "
                 "Keep them with repo_commit, or drop them with repo_restore; then pull again.");
}

// Returns false once nobody reads the pipe.
bool WriteToPipe(Call& call, int pipe, std::string_view bytes) {
  while (!bytes.empty()) {
    call.Await(pipe, POLLOUT);
    const ssize_t count = write(pipe, bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

}  // namespace

Result SurveyCheckout(Call& call) {
  Checkout checkout(call);
  const std::string remote = call["remote"];
  if (remote.starts_with('-') ||
      !checkout.Ask({"check-ref-format", "refs/remotes/" + remote + "/x"})) {
    throw InvalidArguments{
        "`remote` is a name such as \"origin\", not a URL. Name a URL first, "
        "with `git remote add NAME URL`."};
  }
  const auto current = checkout.Branch();
  if (!current) {
    Fail(
        "HEAD is on no branch. Start one here with repo_checkout(ref=NAME, create=true), or "
        "switch to one.");
  }
  const std::string branch =
      call["branch"].is_null() ? *current : call["branch"].get<std::string>();
  checkout.CheckBranchName(branch);
  const std::string upstream =
      checkout.Ask({"config", "branch." + *current + ".merge"}).value_or("");
  const bool follows = call["branch"].is_null() && upstream.starts_with(kHeads) &&
                       checkout.Ask({"config", "branch." + *current + ".remote"}) == remote;
  const Words tips = {"for-each-ref", "--count=1000", "--sort=-creatordate",
                      "--format=%(objectname)"};
  return {{"root", checkout.root()},
          {"url", checkout.Ask({"config", "remote." + remote + ".url"}).value_or("")},
          {"branch", branch},
          {"upstream", follows ? upstream.substr(kHeads.size()) : branch},
          {"tips", Split(checkout.Git(tips), '\n')}};
}

Result MakeCheckout(Call& call) {
  const std::string root = call.Path("path");
  std::error_code error;
  const bool made = fs::create_directories(root, error);
  if (error) Fail("cannot make the directory " + root + ": " + error.message());
  if (!fs::is_empty(root)) Fail(root + " is not empty. Give a new directory as `path`.");
  try {
    Checkout checkout(call, root);
    checkout.Git({"init", "--quiet"});
    checkout.Git({"remote", "add", "--", call["remote"], call["url"]});
    TakeFetched(call, checkout);
    CheckOutCloned(call, checkout);
    Result result = checkout.Position();
    result["path"] = root;
    return result;
  } catch (...) {
    for (const fs::path& entry : fs::directory_iterator(root, error)) fs::remove_all(entry, error);
    if (made) fs::remove(root, error);
    throw;
  }
}

Result MergeFetched(Call& call) {
  Checkout checkout(call);
  TakeFetched(call, checkout);
  Result result = Merge(call, checkout);
  result.update(checkout.Position());
  return result;
}

// The result's status is "ready" if the push should go ahead.
Result PlanPush(Call& call) {
  Checkout checkout(call);
  const std::string ours = checkout.Commit("HEAD"), branch = call["branch"];
  TakeFetched(call, checkout);
  const auto theirs = checkout.FindCommit(Tracking(call, branch));
  Result plan;
  if (theirs == ours) {
    plan = Outcome("up_to_date", {});
  } else if (theirs && !IsAncestor(checkout, *theirs, ours)) {
    plan =
        Outcome("rejected", checkout.FilesSince(ours, *theirs),
                "The remote's " + branch + " has commits that you lack, which changed `files`. " +
                    "Yours are kept. Merge them with repo_pull(branch=\"" + branch +
                    "\"), then push again.");
  } else {
    const std::string known = "--glob=" + Tracking(call, "*");
    const auto base = theirs ? theirs : checkout.Ask({"rev-parse", known});
    const Words bases = Split(base.value_or(""), '\n');
    const auto fork =
        bases.empty() ? std::nullopt : checkout.Ask(Words{"merge-base", ours} + bases);
    plan = Outcome("ready", checkout.FilesSince(fork, ours));
    plan["new_commits"] = std::stoul(checkout.Line({"rev-list", "--count", ours, "--not", known}));
  }
  plan["branch"] = branch;
  plan["commit"] = ours;
  if (const size_t left = checkout.Changes().size(); left > 0) plan["uncommitted"] = left;
  return plan;
}

Result SendBundle(Call& call) {
  Checkout checkout(call);
  const int pipe = call.attached.at(0);
  Check(fcntl(pipe, F_SETFL, O_NONBLOCK), "make a pipe non-blocking");
  bool is_read = true;
  const auto forward = [&](std::string_view bytes) {
    return is_read = WriteToPipe(call, pipe, bytes);
  };
  const Finished git = checkout.Try(
      {"bundle", "create", "--quiet", "-", "HEAD", "--not", "--glob=" + Tracking(call, "*")},
      {.on_output = forward});
  // If the node stopped reading, it already knows the cause.
  if (is_read && git.code != 0) FailWithGit("cannot bundle the commits", git);
  return Result::object();
}

Result RecordPush(Call& call) {
  Checkout checkout(call);
  checkout.Git({"update-ref", Tracking(call, call["branch"]), call["commit"]});
  const auto current = checkout.Branch();
  if (current && *current == call["branch"] &&
      !checkout.Ask({"config", "branch." + *current + ".merge"})) {
    SetUpstream(call, checkout, *current, *current);
  }
  return Result::object();
}

}  // namespace splox::jail

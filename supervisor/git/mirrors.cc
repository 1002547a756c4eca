#include "supervisor/git/mirrors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <sstream>
#include <utility>

#include "base/host_root.h"
#include "base/quantities.h"
#include "jail/protocol/layout.h"
#include "rpc/sandbox_toml.h"
#include "supervisor/git/host_git.h"

namespace splox::git {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostMirrors = 16, kMostTips = 1000, kLongestBundleHeader = 1 << 20;
constexpr std::string_view kHeads = "refs/heads/";

bool IsObjectId(const std::string& text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string FindDefaultBranch(HostGit& git, const Fetched& fetched) {
  if (fetched.refs.empty()) {
    // Only a clone learns the name of a branch without commits.
    git.Contact("upload-pack", {{"clone", "--quiet", "--bare", git.url(), git.InHome("scratch")}});
    const Output head = git.Try({{"--git-dir", git.InHome("scratch"), "branch", "--show-current"}});
    return head.ok ? head.out.substr(0, head.out.find('\n')) : "main";
  }
  const Output output = git.Contact("upload-pack", {{"ls-remote", "--symref", git.url(), "HEAD"}});
  if (!output.ok) git.FailToReach("fetch from", output);
  std::string mark, head;
  std::istringstream(output.out) >> mark >> head;
  for (const std::string& ref : Words{head, "refs/heads/main", fetched.refs.begin()->first}) {
    if (ref.starts_with(kHeads) && fetched.refs.contains(ref)) return ref.substr(kHeads.size());
  }
  return fetched.refs.begin()->first;
}

// Resolves `ref` as `git clone` would: a branch wins over a tag of the same name.
std::string FindCommit(HostGit& git, const std::string& ref) {
  const std::string branch = ref.substr(ref.starts_with("origin/") ? ref.find('/') + 1 : 0);
  for (const std::string& name : Words{std::string(kHeads) + ref, ref, branch}) {
    const Output output =
        git.Try({{"rev-parse", "--quiet", "--verify", "--end-of-options", name + "^{commit}"}});
    std::string id = output.out.substr(0, output.out.find('\n'));
    if (output.ok && IsObjectId(id)) return id;
  }
  return "";
}

std::string ReadSandboxToml(HostGit& git, const std::string& commit) {
  std::string mode, type, id;
  size_t size = 0;
  std::istringstream(git.Run({{"ls-tree", "--long", commit, sandbox_toml::kName}})) >> mode >>
      type >> id >> size;
  if (mode.empty()) return "";
  if (!mode.starts_with("100") || size > sandbox_toml::kMostBytes) Fail(sandbox_toml::kUnfit);
  return git.Run({{"cat-file", "blob", id}});
}

// `git bundle unbundle` checks nothing, so index-pack gets the pack that follows the header.
void SkipBundleHeader(int pipe, const Deadline& deadline) {
  char last = 0, byte = 0;
  for (size_t count = 0; last != '\n' || byte != '\n'; ++count) {
    last = byte;
    deadline.Await(pipe);
    if (count > kLongestBundleHeader || read(pipe, &byte, 1) != 1)
      Fail("the sandbox sent no bundle");
  }
}

}  // namespace

// One bare repository. Only the thread that holds the mutex `turn` may use it.
class Mirror {
 public:
  Mirror(fs::path home, uint32_t user) : home(std::move(home)), user(user) {}

  ~Mirror() {
    std::error_code ignored;
    fs::remove_all(home, ignored);
  }

  void Tidy() {
    fs::remove_all(home / "scratch");
    if (!sound_) fs::remove_all(home / "mirror");
    fs::create_directories(home);
    if (IsHostRoot()) Check(chown(home.c_str(), user, user), "hand over", home.native());
  }

  Fetched Fetch(HostGit& git, const Words& tips, bool find_default_branch) {
    Fetched fetched = FetchRefs(git, find_default_branch);
    if (!fetched.refs.empty()) fetched.bundle = Bundle(git, tips);
    return fetched;
  }

  Fetched FetchRefs(HostGit& git, bool find_default_branch) {
    Update(git);
    Fetched fetched;
    std::istringstream refs(git.Run({{"for-each-ref", "--format=%(refname) %(objectname)"}}));
    for (std::string ref, id; refs >> ref >> id;) fetched.refs[ref] = id;
    if (find_default_branch) fetched.default_branch = FindDefaultBranch(git, fetched);
    return fetched;
  }

  // What a sandbox sends stays apart from the mirror, which other sandboxes are served from.
  Pushed Push(HostGit& git, Fd bundle, uint64_t limit, const std::string& refspec) {
    git.Run({{"init", "--quiet", "--bare", "--template=", git.InHome("scratch")}});
    KJ_DEFER(std::error_code ignored; fs::remove_all(home / "scratch", ignored));
    const Words apart = {"GIT_OBJECT_DIRECTORY=" + git.InHome("scratch/objects"),
                         "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + git.InHome("mirror/objects")};
    if (bundle.get() >= 0) {
      SkipBundleHeader(bundle, git.deadline());
      const Words check = {"index-pack", "--stdin", "--fix-thin", "--strict",
                           "--max-input-size=" + std::to_string(limit)};
      const Output output = git.Try({check, apart, bundle});
      bundle = nullptr;
      if (!output.ok) {
        Fail("nothing was pushed: the node takes only commits that pass git fsck, and at most " +
             FormatSize(limit) + " at a time. " + output.err);
      }
    }
    const Output output =
        git.Contact("receive-pack", {{"push", "--porcelain", git.url(), refspec}, apart});
    const size_t refusal = output.out.find("\n!\t");
    if (output.ok) return {true, output.err};
    if (refusal == std::string::npos) git.FailToReach("push to", output);
    const std::string line =
        output.out.substr(refusal, output.out.find('\n', refusal + 1) - refusal);
    return {false, line.substr(line.rfind('\t') + 1) + "\n" + output.err};
  }

  const fs::path home;
  const uint32_t user;
  std::mutex turn;

 private:
  void Update(HostGit& git) {
    // A git that is killed may leave locks and half a pack.
    if (!std::exchange(sound_, false)) git.Run({{"init", "--quiet", "--bare", "--template="}});
    const Output output = git.Contact(
        "upload-pack", {{"fetch", "--quiet", "--prune", "--no-tags", "--update-head-ok", git.url(),
                         "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}});
    if (!output.ok) git.FailToReach("fetch from", output);
    if (output.err.find("shallow roots") != std::string::npos) {
      Fail("the remote is a shallow clone. Complete it first, with `git fetch --unshallow`.");
    }
    sound_ = true;
  }

  Fd Bundle(HostGit& git, const Words& tips) const {
    Words create = {"bundle", "create", "--quiet", "-", "--branches", "--tags", "--ignore-missing"};
    for (size_t i = 0; i < std::min(tips.size(), kMostTips); ++i) {
      if (IsObjectId(tips[i])) create.push_back("^" + tips[i]);
    }
    const Fd file = Open(home.parent_path(), O_TMPFILE | O_WRONLY, 0444);
    const Output output = git.Try({.arguments = create, .output = file});
    if (output.ok) return Open(PathOf(file), O_RDONLY);
    if (output.err.find("empty bundle") == std::string::npos)
      Fail("cannot make a bundle: " + output.err);
    return {};
  }

  bool sound_ = false;
};

template <typename T, typename Work>
kj::Promise<T> Link::OnThread(Work work) {
  const auto deadline = std::make_shared<Deadline>(config_.git_timeout);
  auto in_turn = [deadline, remote = remote_, mirror = mirror_.mirror,
                  work = std::move(work)]() mutable {
    // A job that was dropped may still be ending.
    std::unique_lock turn(mirror->turn, std::defer_lock);
    while (!turn.try_lock()) deadline->Await(-1);
    mirror->Tidy();
    T result;
    OnThrowawayThread([&] {  // HostGit gives its thread a mount namespace and no_new_privs.
      HostGit git(remote, mirror->home, mirror->user, *deadline);
      result = work(*mirror, git);
    });
    return result;
  };
  // Jobs wait for each other on the event loop, so that a slow remote holds only one thread.
  auto ended = kj::newPromiseAndFulfiller<void>();
  return std::exchange(*mirror_.last_job, kj::mv(ended.promise))
      .then([&loop = loop_, in_turn = std::move(in_turn)]() mutable {
        return loop.ComputeOnThread<T>(std::move(in_turn), WorkKind::kRemote);
      })
      .attach(kj::defer([deadline, ended = kj::mv(ended.fulfiller)]() mutable {
        deadline->Cancel();
        ended->fulfill();
      }));
}

kj::Promise<Fetched> Link::Fetch(Words tips, bool find_default_branch) {
  return OnThread<Fetched>(
      [=](Mirror& mirror, HostGit& git) { return mirror.Fetch(git, tips, find_default_branch); });
}

kj::Promise<std::string> Link::FetchSandboxToml(std::string ref) {
  return OnThread<std::string>([ref](Mirror& mirror, HostGit& git) {
    const Fetched fetched = mirror.FetchRefs(git, ref.empty());
    const std::string commit = FindCommit(git, ref.empty() ? fetched.default_branch : ref);
    return commit.empty() ? "" : ReadSandboxToml(git, commit);
  });
}

kj::Promise<Pushed> Link::Push(Fd bundle, std::string commit, std::string branch) {
  if (!IsObjectId(commit) ||
      branch.find_first_of(std::string_view(":*\0", 3)) != std::string::npos) {
    Fail("only a SHA-1 commit can be pushed, and only to a branch");
  }
  const std::string refspec = commit + ":" + std::string(kHeads) + branch;
  return OnThread<Pushed>([refspec, bundle = std::move(bundle), limit = config_.git_push_limit](
                              Mirror& mirror, HostGit& git) mutable {
    return mirror.Push(git, std::move(bundle), limit, refspec);
  });
}

Mirrors::Mirrors(EventLoop& loop, const Config& config, jail::IdRanges& ids, fs::path directory)
    : loop_(loop), config_(config), ids_(ids), directory_(std::move(directory)) {
  fs::remove_all(directory_);
}

Link Mirrors::Open(Remote remote) {
  if (!users_) users_ = ids_.ClaimFree();
  const auto found =
      std::ranges::find_if(recent_, [&](auto& entry) { return entry.first == remote.address; });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    // Each mirror has its own user id, so the git of one remote cannot read another's token.
    const uint32_t user = *users_ + ++made_ % jail::kIdsPerSandbox;
    const auto mirror = std::make_shared<Mirror>(directory_ / std::to_string(made_), user);
    recent_.emplace_front(remote.address, QueuedMirror{mirror});
  }
  if (recent_.size() > kMostMirrors) {
    auto remove = [mirror = std::move(recent_.back().second.mirror)]() mutable { mirror.reset(); };
    loop_.Detach(loop_.OnThread(std::move(remove)));
    recent_.pop_back();
  }
  return {loop_, config_, std::move(remote), recent_.front().second};
}

}  // namespace splox::git

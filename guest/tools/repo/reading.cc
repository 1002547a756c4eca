// The repo tools that change nothing.
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/split.h"
#include "guest/init/capture.h"
#include "guest/tools/repo/checkout.h"
#include "guest/tools/repo/tools.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

constexpr size_t kGitPageBytes = 32 * 1024;
constexpr size_t kPageChanges = 1000;
constexpr size_t kLongestSubject = 1000, kLongestBody = 4000;

// A patch that repo_apply takes, whatever the repository's config prefers.
const Words kPatchOptions = {"--patch",         "--no-color",      "--no-ext-diff", "--no-textconv",
                             "--src-prefix=a/", "--dst-prefix=b/", "--find-renames"};

void SayWhereNext(Result& result, bool truncated, size_t next) {
  result["truncated"] = truncated;
  if (!truncated) return;
  result["next_offset"] = next;
  result["note"] = "Cut here. For more, repeat the call with offset=" + std::to_string(next) + ".";
}

// Sets `key` to the page of git's output that starts at the call's `offset`.
void AddPage(Call& call, Checkout& checkout, const Words& arguments, const char* key,
             Result& result, Program program = {}) {
  const size_t offset = call["offset"];
  size_t total = 0;
  std::string page;
  program.on_output = [&](std::string_view bytes) {
    const size_t skipped = std::min(bytes.size(), offset - std::min(offset, total));
    page += bytes.substr(skipped, kGitPageBytes - page.size());
    total += bytes.size();
    return true;
  };
  checkout.Git(arguments, std::move(program));
  const bool truncated = offset + page.size() < total;
  if (truncated) {
    const size_t line_end = page.rfind('\n') + 1;
    page.resize(line_end > kGitPageBytes / 2 ? line_end : WithoutCutEnd(page).size());
  }
  result[key] = page;
  result["total_bytes"] = total;
  SayWhereNext(result, truncated, offset + page.size());
}

// A copy of the index that knows of untracked files, so that a diff shows them. The repository is
// not written to, and may be read-only.
class IndexWithNewFiles {
 public:
  explicit IndexWithNewFiles(Checkout& checkout) {
    const auto place = [&](const char* name) {
      return fs::path(checkout.root()) / checkout.Line({"rev-parse", "--git-path", name});
    };
    const fs::path index = place("index"), objects = place("objects");
    if (mkdtemp(directory_.data()) == nullptr) FailWithErrno("make a directory in /tmp");
    fs::create_directory(directory_ + "/info");
    std::ofstream(directory_ + "/info/alternates") << objects.native() << '\n';
    if (fs::exists(index)) {
      fs::copy_file(index, directory_ + "/index");
      // Keeps the index's mtime, which git uses to tell which entries are too recent to trust.
      fs::last_write_time(directory_ + "/index", fs::last_write_time(index));
    }
    checkout.Try({"add", "--intent-to-add", "--ignore-errors", "--no-all", "."}, Use());
  }

  ~IndexWithNewFiles() {
    std::error_code ignored;
    fs::remove_all(directory_, ignored);
  }

  Program Use() const {
    return {
        .env = {"GIT_INDEX_FILE=" + directory_ + "/index", "GIT_OBJECT_DIRECTORY=" + directory_}};
  }

 private:
  std::string directory_ = "/tmp/.repo-diff-XXXXXX";
};

std::string Clipped(const std::string& text, size_t bytes) {
  if (text.size() <= bytes) return text;
  return std::string(WithoutCutEnd(std::string_view(text).substr(0, bytes))) +
         " [cut; `git log` has the rest]";
}

Result ReadCommits(Checkout& checkout, const Words& selection) {
  const Words log = {"log", "-z", "--encoding=UTF-8",
                     "--format=%H%x00%s%x00%b%x00%an%x00%ae%x00%aI%x00%P"};
  const Words fields = Split(checkout.Git(log + selection), '\0');
  Result commits = Result::array();
  for (size_t i = 0; i + 7 <= fields.size(); i += 7) {
    const std::string& body = fields[i + 2];
    commits.push_back({{"id", fields[i]},
                       {"subject", Clipped(fields[i + 1], kLongestSubject)},
                       {"body", Clipped(body.substr(0, body.rfind('\n')), kLongestBody)},
                       {"author", fields[i + 3]},
                       {"email", fields[i + 4]},
                       {"date", fields[i + 5]},
                       {"parents", Split(fields[i + 6], ' ')}});
  }
  return commits;
}

void AddUpstream(Checkout& checkout, Result& status) {
  const auto upstream = checkout.Ask({"rev-parse", "--abbrev-ref", "@{upstream}"});
  const auto counts = checkout.Ask({"rev-list", "--left-right", "--count", "HEAD...@{upstream}"});
  if (!upstream || !counts) return;
  status["upstream"] = *upstream;
  status["ahead"] = std::stoul(*counts);
  status["behind"] = std::stoul(counts->substr(counts->find('\t')));
}

}  // namespace

Result RepoStatus(Call& call) {
  Checkout checkout(call);
  Result status = checkout.Position();
  AddUpstream(checkout, status);
  status["merging"] = checkout.Merging();
  status["changes"] = Result::array();
  const std::vector<FileChange> changes = checkout.Changes();
  size_t next = call["offset"];
  for (; next < changes.size() && status["changes"].size() < kPageChanges; ++next) {
    const FileChange& change = changes[next];
    Result entry = {{"path", change.path}, {"state", change.state}, {"staged", change.staged}};
    if (!change.from.empty()) entry["from"] = change.from;
    status["changes"].push_back(std::move(entry));
  }
  SayWhereNext(status, next < changes.size(), next);
  return status;
}

Result RepoDiff(Call& call) {
  Checkout checkout(call);
  const bool unborn = call["base"] == "HEAD" && !checkout.FindCommit("HEAD");
  Words diff = Words{"diff"} + kPatchOptions;
  diff.push_back(unborn ? checkout.EmptyTree() : checkout.Commit(call["base"]));
  std::optional<IndexWithNewFiles> index;
  if (call["target"].is_null()) {
    index.emplace(checkout);
  } else {
    diff.push_back(checkout.Commit(call["target"]));
  }
  Result result;
  AddPage(call, checkout, diff + checkout.Pathspecs(), "diff", result,
          index ? index->Use() : Program{});
  return result;
}

Result RepoLog(Call& call) {
  Checkout checkout(call);
  const size_t limit = call["limit"], offset = call["offset"];
  Result commits = Result::array();
  if (call["ref"] != "HEAD" || checkout.FindCommit("HEAD")) {
    const Words selection = {"--max-count=" + std::to_string(limit + 1),
                             "--skip=" + std::to_string(offset), checkout.Commit(call["ref"])};
    commits = ReadCommits(checkout, selection + checkout.Pathspecs());
  }
  const bool truncated = commits.size() > limit;
  if (truncated) commits.erase(limit);
  Result result = {{"commits", std::move(commits)}};
  SayWhereNext(result, truncated, offset + limit);
  return result;
}

Result RepoShow(Call& call) {
  Checkout checkout(call);
  const std::string commit = checkout.Commit(call["ref"]);
  if (!call["file"].is_null()) {
    Result result = {{"id", commit}};
    const std::string object = commit + ":" + call["file"].get<std::string>();
    AddPage(call, checkout, {"cat-file", "-p", object}, "content", result);
    return result;
  }
  Result result = ReadCommits(checkout, {"-1", commit, "--"}).at(0);
  const std::string parent =
      result["parents"].empty() ? checkout.EmptyTree() : result["parents"][0].get<std::string>();
  ListFiles(result, "files", checkout.FilesBetween(parent, commit));
  AddPage(call, checkout, Words{"diff"} + kPatchOptions + Words{parent, commit, "--"}, "diff",
          result);
  return result;
}

}  // namespace splox::jail

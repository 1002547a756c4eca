#include "cli/evals/artifact_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "base/clock.h"
#include "base/errors.h"
#include "base/random.h"
#include "cli/node/locations.h"
#include "cli/standard_streams.h"
#include "cli/streams/tree_upload.h"

namespace splox::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kArtifactFormat[] = "splox-evals-1";

// Each method writes the file to one place and returns its path there, or throws.
class ArtifactFile {
 public:
  explicit ArtifactFile(Json records) {
    const int64_t now = NowMilliseconds();
    name_ = TimeForFileName(now) + "-" + RandomId(3) + ".json";
    content_ = {{"format", kArtifactFormat}, {"created_at", now}, {"cases", std::move(records)}};
  }

  const Json& content() const { return content_; }

  // An agent may have written the harness, so no link in it is followed. Files that root creates
  // there are given to the harness's owner, who could otherwise not remove them.
  std::string InHarness(const fs::path& harness) const {
    const kj::AutoCloseFd evals = OpenFolder(AT_FDCWD, harness / "evals");
    struct stat owner {};
    if (fstat(evals, &owner) < 0) FailWithErrno("examine evals");
    const bool is_new = mkdirat(evals, "results", 0777) == 0;
    const kj::AutoCloseFd results = OpenFolder(evals, "results");
    const kj::AutoCloseFd file = Write(results);
    if (geteuid() == 0) {
      std::ignore = fchown(file, owner.st_uid, owner.st_gid);
      if (is_new) std::ignore = fchown(results, owner.st_uid, owner.st_gid);
    }
    return harness / "evals/results" / name_;
  }

  std::string InSandbox(Connection& connection, rpc::Sandbox::Client& sandbox) const {
    const fs::path staged = fs::path(InTemporaryFolder()).parent_path();
    KJ_DEFER(std::error_code ignored; fs::remove_all(staged, ignored));
    fs::create_directory(staged / "results");
    fs::rename(staged / name_, staged / "results" / name_);
    UploadTree(connection, sandbox, staged / "results", "~/harness/evals/results");
    return "~/harness/evals/results/" + name_;
  }

  std::string InHome() const {
    const char* home = getenv("HOME");
    if (home == nullptr || *home != '/') throw std::runtime_error("HOME is not set");
    const fs::path folder = fs::path(home) / ".local/state/splox-evals";
    if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
    Write(OpenFolder(AT_FDCWD, folder));
    return folder / name_;
  }

  std::string InTemporaryFolder() const {
    std::string folder = fs::temp_directory_path() / "splox-evals-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) FailWithErrno("create", folder);
    Write(OpenFolder(AT_FDCWD, folder));
    return folder + "/" + name_;
  }

 private:
  static kj::AutoCloseFd OpenFolder(int parent, const fs::path& path) {
    const int fd = openat(parent, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) FailWithErrno("open", path.native());
    return kj::AutoCloseFd(fd);
  }

  kj::AutoCloseFd Write(int folder) const {
    kj::AutoCloseFd file(
        openat(folder, name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.get() < 0) FailWithErrno("create", name_);
    const std::string text = content_.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
    if (const ssize_t written = WriteOutput(file, text); written < 0) {
      unlinkat(folder, name_.c_str(), 0);
      throw std::system_error(static_cast<int>(-written), std::generic_category(), name_);
    }
    return file;
  }

  std::string name_;
  Json content_;
};

}  // namespace

Json SaveEvalArtifact(const Arguments& arguments, Connection& connection,
                      rpc::Sandbox::Client& sandbox, Json records) {
  const ArtifactFile file(std::move(records));
  const std::function<std::string()> places[] = {
      [&] {
        return arguments.Has("DIR") ? file.InHarness(Absolute(arguments.Text("DIR")))
                                    : file.InSandbox(connection, sandbox);
      },
      [&] { return file.InHome(); },
      [&] { return file.InTemporaryFolder(); },
  };
  for (const auto& write : places) {
    std::string path;
    if (kj::runCatchingExceptions([&] { path = write(); }) == nullptr) return {{"artifact", path}};
  }
  Notify("no folder can be written, so the artifact follows here: " + DumpJson(file.content()));
  return Json::object();
}

}  // namespace splox::cli
